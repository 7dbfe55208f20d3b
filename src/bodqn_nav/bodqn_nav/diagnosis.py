"""Why the robot does not move: the links of the chain, checked in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from bodqn_nav.status import Status

NODES = ("guide", "lidar_state", "dqn_policy", "motion")
ONLOOKERS = ("_ros2cli", "rosbag2", "rviz", "rqt")
"""How the names begin of nodes that subscribe to `cmd_vel` only to watch it."""
SLOWEST_RATE = 3.0
BRINGUP = "start 'ros2 launch turtlebot3_bringup robot.launch.py' on the robot"

FIXES = {
    Status.STALE_ACTION: "check the network to the computer that runs dqn_policy, and the load on both",
    Status.STALE_SCAN: "check that the lidar spins, and that its driver gives each scan a new stamp",
    Status.STALE_ODOMETRY: "check the cable to the OpenCR board, and the computer's load",
    Status.EMPTY_SCAN: "uncover the lidar, and check LDS_MODEL",
    Status.INVALID_SCAN: "check the lidar's driver: its angles should be in radians",
    Status.BLIND_AHEAD: "check the lidar's mount in TF",
    Status.UNGUARDED: "wait a few seconds, and then restart the stack",
    Status.STALLED: "check the battery, the motors' power and what holds the wheels; then send a new goal",
}


@dataclass
class Evidence:
    """What was seen in one namespace. Nodes are named without it."""

    domain: int
    namespace: str
    has_company: bool
    published: set[str]
    """The full names of all topics that have a publisher."""
    rates: dict[str, float]
    """Of `scan` and `odom`, in Hz."""
    policies: dict[str, str]
    """By node."""
    listeners: list[str]
    rivals: list[str]
    """The subscribers of `cmd_vel`, and its publishers other than one `motion` and its standby."""
    status: Status | None = None
    odometry_frame: str = ""
    lidar_frame: str = ""
    parents: dict[str, str] | None = field(default_factory=dict)
    """Of the frames in TF, or None if tf2 is not installed."""


class Finding(NamedTuple):
    link: str
    cause: str
    fix: str


Fault = tuple[str, str] | None


def _domain(seen: Evidence) -> Fault:
    if seen.has_company:
        return None
    return (
        f"no other node is on ROS_DOMAIN_ID {seen.domain}",
        "give this computer the robot's ROS_DOMAIN_ID, often 30, its ROS distribution and its network",
    )


def _sensor(seen: Evidence, name: str, if_silent: str) -> Fault:
    topic = f"{seen.namespace.rstrip('/')}/{name}"
    if topic not in seen.published:
        other = min((other for other in seen.published if other.endswith(f"/{name}")), default=None)
        fix = f"{other} exists, so use the namespace {other.rpartition('/')[0] or '/'}" if other else BRINGUP
        return f"nothing publishes {topic}", fix
    if not seen.rates[name]:
        return f"{topic} has a publisher, but no message comes", if_silent
    if seen.rates[name] < SLOWEST_RATE:
        return f"{topic} comes at only {seen.rates[name]:.1f} Hz", "check the network and the robot's load"
    return None


def _nodes(seen: Evidence) -> Fault:
    missing = [name for name in NODES if name not in seen.policies]
    if missing == ["dqn_policy"]:
        return "dqn_policy is not running", "read its last line in the launch's output, or start policy.launch.py"
    return (f"not running: {', '.join(missing)}", "start turtlebot3_real.launch.py on the robot") if missing else None


def _policies(seen: Evidence) -> Fault:
    if len({policy.rpartition(" ")[2] for policy in seen.policies.values()}) == 1:
        return None
    held = "; ".join(f"{name} has {seen.policies[name]}" for name in NODES)
    return f"the nodes hold different policies: {held}", "copy one file to every computer, and restart the nodes"


def _cmd_vel(seen: Evidence) -> Fault:
    if all(name.startswith(ONLOOKERS) for name in seen.listeners):
        return "no base subscribes to cmd_vel", f"{BRINGUP}, in this namespace"
    if seen.rivals:
        return f"cmd_vel is also published by {', '.join(seen.rivals)}", "end that, or its commands undo the robot's"
    return None


def _emergency_stop(seen: Evidence) -> Fault:
    if seen.status is not Status.EMERGENCY_STOP:
        return None
    service = f"{seen.namespace.rstrip('/')}/emergency_stop"
    return (
        "the emergency stop has been pressed",
        f"if it is safe, run: ros2 service call {service} std_srvs/srv/SetBool '{{data: false}}'; then send a goal",
    )


def _tf(seen: Evidence) -> Fault:
    parents = seen.parents or {}
    known = sorted(frame for frame in {*parents, *parents.values()} if _joined(parents, frame, seen.odometry_frame))
    if seen.status is Status.UNKNOWN_FRAME:
        frames = " or ".join(known or [seen.odometry_frame])
        return "TF did not lead from the last goal's frame to the odometry's", f"start a localiser, or use {frames}"
    if seen.parents is not None and seen.lidar_frame not in known:
        return (
            f"TF does not lead from {seen.lidar_frame!r} to {seen.odometry_frame!r}, so the lidar's mount is assumed",
            "start robot_state_publisher, and check the frame that the lidar's driver names",
        )
    return None


def _joined(parents: dict[str, str], one: str, other: str) -> bool:
    def ancestors(frame: str) -> set[str]:
        found = set()
        while frame not in found:
            found.add(frame)
            frame = parents.get(frame, frame)
        return found

    return bool(ancestors(one) & ancestors(other))


def _status(seen: Evidence) -> Fault:
    if seen.status is None:
        return "motion reports no status", "restart the stack"
    return (seen.status.value, FIXES.get(seen.status, "send a new goal")) if seen.status.troubled else None


LINKS: dict[str, Callable[[Evidence], Fault]] = {
    "domain": _domain,
    "scan": lambda seen: _sensor(seen, "scan", "check that the lidar spins, its cable, and LDS_MODEL"),
    "odometry": lambda seen: _sensor(seen, "odom", FIXES[Status.STALE_ODOMETRY]),
    "nodes": _nodes,
    "policies": _policies,
    "cmd_vel": _cmd_vel,
    "emergency stop": _emergency_stop,
    "TF": _tf,
    "status": _status,
}


def diagnose(seen: Evidence) -> Finding | None:
    """Return the first broken link."""
    return next((Finding(link, *fault) for link, check in LINKS.items() if (fault := check(seen))), None)


def report(seen: Evidence) -> Iterator[str]:
    finding = diagnose(seen)
    for link in LINKS:
        if finding and finding.link == link:
            yield from (f"BROKEN  {link}: {finding.cause}", f"        Fix: {finding.fix}")
            return
        yield f"ok      {link}" + (" (not checked: tf2 is missing)" if link == "TF" and seen.parents is None else "")
    yield f"Every link holds. The robot's status is '{seen.status}'."
