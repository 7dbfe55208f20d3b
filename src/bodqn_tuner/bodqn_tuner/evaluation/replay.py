"""Running a recording through `Navigator`, as a check before the first drive.

The recorded robot does not obey the commands. So each scan gets a new goal, the point that the robot had
reached a little farther on, and the policy is asked how it would get there.
"""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from bodqn_nav.geometry import Point, Pose
from bodqn_nav.navigator import Navigator
from bodqn_nav.state import SECTORS
from bodqn_nav.status import Command, Status
from bodqn_tuner.evaluation.bags import Recording
from bodqn_tuner.evaluation.tables import Table

LEAD = 1.0
"""Metres along the recorded path from the robot to its goal."""
TIMELINE_ROWS = 20
REJECTIONS = (Status.EMPTY_SCAN, Status.INVALID_SCAN, Status.TOO_MANY_RAYS, Status.BLIND_AHEAD)


class Step(NamedTuple):
    seconds: float
    rays: int
    valid_rays: int
    state: np.ndarray | None
    command: Command


def replay(navigator: Navigator, recording: Recording) -> list[Step]:
    """Without odometry, the robot stands at the origin and its goal is straight ahead."""
    odometry = recording.odometry if len(recording.odometry) else np.zeros((1, 4))
    travelled = np.nan_to_num(np.hypot(*np.diff(odometry[:, 1:3], axis=0, prepend=odometry[:1, 1:3]).T)).cumsum()
    times, steps = odometry[:, 0].copy(), []
    for seconds, scan in recording.scans():
        latest = max(int(np.searchsorted(times, seconds, "right")) - 1, 0)
        later = min(int(np.searchsorted(travelled, travelled[latest] + LEAD)), len(odometry) - 1)
        pose = tuple(odometry[latest, 1:].tolist())
        navigator.set_goal(*_goal(pose, tuple(odometry[later, 1:3].tolist())))
        command = navigator.step(scan, pose, seconds)
        valid = navigator.view.fresh if navigator.view and command.status not in REJECTIONS else 0
        steps.append(Step(seconds, len(scan.ranges), valid, navigator.state, command))
    return steps


def _goal(pose: Pose, later: Point) -> Point:
    if not all(map(math.isfinite, pose)):
        return 0.0, 0.0
    if LEAD / 2 < math.dist(pose[:2], later) < 2 * LEAD:
        return later
    return pose[0] + LEAD * math.cos(pose[2]), pose[1] + LEAD * math.sin(pose[2])


def _motion(command: Command) -> str:
    return (
        "left" if command.angular > 0 else "right" if command.angular < 0 else "forward" if command.linear else "stop"
    )


def summarise(steps: list[Step], recording: Recording) -> dict[str, Any]:
    seconds, rays = steps[-1].seconds - steps[0].seconds, [step.rays for step in steps]
    nearest = [float(step.state[:SECTORS].min()) for step in steps if step.state is not None]
    return {
        "scans": len(steps),
        "rejected_scans": sum(step.command.status in REJECTIONS for step in steps),
        "scan_topic": recording.scan_topic,
        "odometry_topic": recording.odometry_topic,
        "scan_rate": round((len(steps) - 1) / seconds, 2) if seconds else None,
        "rays": [min(rays), max(rays)],
        "valid_share": round(sum(step.valid_rays for step in steps) / max(sum(rays), 1), 3),
        "nearest_obstacle": round(min(nearest), 3) if nearest else None,
        "motions": dict(Counter(_motion(step.command) for step in steps).most_common()),
        "statuses": dict(Counter(step.command.status.value for step in steps).most_common()),
    }


def timeline_table(steps: list[Step]) -> Table:
    rows = [
        [
            f"{step.seconds:.1f}",
            "" if step.state is None else " ".join(f"{x:.1f}" for x in step.state[SECTORS - 1 :: -1]),
            "" if step.state is None else f"{math.degrees(step.state[-1]):.0f}",
            _motion(step.command),
            step.command.status.name.lower(),
        ]
        for step in steps[:: math.ceil(len(steps) / TIMELINE_ROWS)]
    ]
    return ["s", "sectors, left to right, m", "bearing", "would go", "status"], rows


def summary_table(summary: dict[str, Any]) -> Table:
    def text(value: Any) -> str:
        return "\n".join(f"{count} {name}" for name, count in value.items()) if isinstance(value, dict) else str(value)

    return ["recording", ""], [[name.replace("_", " "), text(value)] for name, value in summary.items()]
