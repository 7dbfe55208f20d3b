"""The whole stack without ROS: scans and odometry in, velocity commands out."""

import math
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from bodqn_nav.errors import InputError
from bodqn_nav.geometry import Point, Pose
from bodqn_nav.guide import Guide
from bodqn_nav.perception import Perception, View
from bodqn_nav.policy import Policy
from bodqn_nav.robot import Robot
from bodqn_nav.scan import Scan
from bodqn_nav.shield import Shield
from bodqn_nav.state import SECTORS
from bodqn_nav.status import Command, Halt, Status
from bodqn_nav.watchdog import Watchdog

MAX_GOAL_DISTANCE = 1000.0
TOLERANCE = 0.1
"""A Burger has arrived when it is within this many metres, and gets no nearer."""

Pilot = Callable[[np.ndarray, View], np.ndarray]
"""Given the state and the view, returns rows of (v, w), the most wanted first."""


def dqn_pilot(policy: Policy) -> Pilot:
    return lambda state, _: policy.file.actions[np.argsort(-policy.q_values(state), kind="stable")]


class Navigator:
    """Drives a robot to a goal. Call `step` once for each scan, and send every command that it returns."""

    def __init__(self, robot: Robot, pilot: Pilot, guide: bool = True, shield: bool = True) -> None:
        self.robot = robot
        self.goal: Point | None = None
        self.view: View | None = None
        """The obstacles of the last step that had a usable scan."""
        self.state: np.ndarray | None = None
        """What the policy saw in the last step, if it was asked."""
        self.guide = Guide(robot, TOLERANCE * robot.scale) if guide else None
        self._pilot = pilot
        self._perception, self._watchdog = Perception(robot), Watchdog(robot)
        self._shield = Shield(robot) if shield else None
        self._command = Command(0.0, 0.0, Status.IDLE)
        self._resting = Status.IDLE
        self._goal_is_new, self._distance = False, 0.0
        self._pose: Pose | None = None

    @classmethod
    def load(cls, path: str | Path, guide: bool = True, shield: bool = True) -> "Navigator":
        """Return a navigator for a policy file, with its kernels compiled so that no step has to wait."""
        policy = Policy.load(path)
        robot = Robot(**policy.file.robot)
        _rehearse(cls(robot, dqn_pilot(policy), guide, shield))
        return cls(robot, dqn_pilot(policy), guide, shield)

    def set_goal(self, x: float, y: float) -> None:
        """Head for a point of the odometry frame, in metres. A goal that is refused cancels the last one."""
        self.cancel()
        if not (math.isfinite(x) and math.isfinite(y)):
            raise InputError(f"the goal ({x}, {y}) is not finite")
        if self._pose and math.dist((x, y), self._pose[:2]) > MAX_GOAL_DISTANCE:
            raise InputError(f"the goal ({x}, {y}) is beyond the limit of {MAX_GOAL_DISTANCE:.0f} m")
        self.goal, self._goal_is_new, self._distance = (float(x), float(y)), True, 0.0
        if self.guide:
            self.guide.restart()

    def cancel(self) -> None:
        self.goal, self._resting = None, Status.IDLE

    def step(self, scan: Scan, pose: Pose, now: float) -> Command:
        """Return the command for a scan, the odometry's (x, y, yaw) and the time in seconds.

        Bad or stale input raises nothing: it gives zero velocity, with the reason in `status`.
        """
        self.state = None
        try:
            self._command = self._decide(self._look(scan, pose, now))
        except Halt as halt:
            self._command = Command(0.0, 0.0, halt.status)
            if halt.status.gave_up or halt.status is Status.REACHED:
                self.goal, self._resting = None, halt.status
        return self._command

    def poll(self, now: float) -> Command:
        """Return the command that is in force. Call it from a timer, so that the robot stops if scans do."""
        if self.goal is None:
            self._command = Command(0.0, 0.0, self._resting)
        elif self._watchdog.expired(now):
            self._command = Command(0.0, 0.0, Status.STALE_SCAN)
        return self._command

    def _look(self, scan: Scan, pose: Pose, now: float) -> View:
        try:
            x, y, yaw, now = map(float, (*pose, now))
        except (TypeError, ValueError):
            raise Halt(Status.INVALID_POSE) from None
        jumped = self._watchdog.tick((x, y, yaw), now)
        self._pose, goal_is_new, self._goal_is_new = (x, y, yaw), self._goal_is_new, False
        if jumped:
            self._perception.forget()
            if self.guide:
                self.guide.forget()
            if self.goal and not goal_is_new:
                raise Halt(Status.ODOMETRY_JUMP)
        self.view = self._perception.update(scan, self._pose, self._watchdog.period)
        self._watchdog.check_scan(scan)
        if self.guide:
            self.guide.observe(self.view)
        return self.view

    def _decide(self, view: View) -> Command:
        if self.goal is None:
            raise Halt(self._resting)
        tolerance, distance = TOLERANCE * self.robot.scale, math.dist(self.goal, view.pose[:2])
        nearing, self._distance = tolerance / 3 < distance < self._distance, distance
        if distance <= tolerance and not nearing:
            raise Halt(Status.REACHED)
        if distance > MAX_GOAL_DISTANCE:
            raise Halt(Status.GOAL_TOO_FAR)
        self._watchdog.check_motion(view.pose, self._command)

        period = self._watchdog.period
        target, recovery = self.guide.advise(view, self.goal, period) if self.guide else (self.goal, None)
        self.state = self._perception.state(view, target)
        # Training ends at twice the tolerance, so the policy has never seen a nearer target.
        self.state[SECTORS] = max(self.state[SECTORS], 2 * tolerance)
        choices = self._pilot(self.state, view) if recovery is None else recovery
        if self._shield:
            command = self._shield.filter(choices, view, self._command, period)
        else:
            command = Command(choices.item(0, 0), choices.item(0, 1), Status.DRIVING)
        return command if recovery is None else command._replace(status=Status.RECOVERING)


def _rehearse(navigator: Navigator) -> None:
    """Run every kernel: stand still for long enough to be stuck, in a round room through which something moves."""
    navigator.set_goal(1.0, 0.0)
    for step in range(30):
        ranges = np.full(360, 2.0)
        ranges[60:80] = 1.3 - 0.04 * step if step < 8 else 2.0
        scan = SimpleNamespace(ranges=ranges, angle_min=0, angle_increment=math.tau / 360, range_min=0, range_max=3)
        navigator.step(scan, (0.0, 0.0, 0.05 * step), 0.2 * step)
