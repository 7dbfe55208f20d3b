"""Checks that the scans and the odometry can be trusted."""

import math

from bodqn_nav.geometry import Pose, relative
from bodqn_nav.robot import Robot
from bodqn_nav.scan import Scan
from bodqn_nav.status import Command, Halt, Status

TIMEOUT = 0.45
"""Seconds without a new scan after which the robot stops. A 5 Hz lidar may miss one."""
NOMINAL_PERIOD = 0.2
STALL_TIME = 2.0
"""Seconds of brisk motion that may be commanded without effect. Gentler commands count for less."""
# Odometry that changes faster than the robot could, by these margins, has been reset.
JUMP_DISTANCE, JUMP_ANGLE = 0.25, 0.6


class Watchdog:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.period = NOMINAL_PERIOD
        """Seconds between the last two steps."""
        self._time = self._stamp_time = math.nan
        self._stamp = (0, 0)
        self._pose: Pose | None = None
        self._commanded = 0.0
        self._anchor: Pose = (0.0, 0.0, 0.0)

    def expired(self, now: float) -> bool:
        return not abs(now - self._time) <= TIMEOUT

    def tick(self, pose: Pose, now: float) -> bool:
        """Take in a step's pose and time, and return whether the odometry has jumped."""
        if not all(map(math.isfinite, (*pose, now))):
            raise Halt(Status.INVALID_POSE)
        self.period = now - self._time if now > self._time else NOMINAL_PERIOD
        x, y, turn = relative(pose, self._pose or pose)
        self._time, self._pose = now, pose
        seconds = min(self.period, 2 * TIMEOUT)  # the base was stopped after that, or nobody knows where it went
        return (
            math.hypot(x, y) > JUMP_DISTANCE + 2 * self._robot.speed * seconds
            or abs(turn) > JUMP_ANGLE + 2 * self._robot.turn_rate * seconds
        )

    def check_scan(self, scan: Scan) -> None:
        """Raise Halt if the scan is late, or if its stamp, where it has one, has stopped changing."""
        time = getattr(getattr(scan, "header", None), "stamp", None)
        stamp = (getattr(time, "sec", 0), getattr(time, "nanosec", 0))
        if stamp == (0, 0) or stamp != self._stamp:
            self._stamp, self._stamp_time = stamp, self._time
        if self.period > TIMEOUT or abs(self._time - self._stamp_time) > TIMEOUT:
            raise Halt(Status.STALE_SCAN)

    def check_motion(self, pose: Pose, last: Command) -> None:
        """Raise Halt once motion has been commanded for STALL_TIME without the pose changing."""
        x, y, turn = relative(pose, self._anchor)
        if math.hypot(x, y) > 0.005 or abs(turn) > 0.02:
            self._anchor, self._commanded = pose, 0.0
        else:
            briskness = 4 * (abs(last.linear) / self._robot.speed + abs(last.angular) / self._robot.turn_rate)
            self._commanded += self.period * min(briskness, 1.0)
        if self._commanded > STALL_TIME:
            self._commanded = 0.0
            raise Halt(Status.STALLED)
