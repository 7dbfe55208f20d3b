"""The whole stack without ROS: scans and odometry in, velocity commands out."""

import math
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from bodqn_nav.geometry import Point, Pose
from bodqn_nav.mission import Mission
from bodqn_nav.perception import View
from bodqn_nav.policy import Policy
from bodqn_nav.robot import Robot
from bodqn_nav.scan import Scan
from bodqn_nav.shield import Shield
from bodqn_nav.status import Advice, Command, Halt, Status

Pilot = Callable[[np.ndarray, View], np.ndarray]
"""Given the state and the view, returns rows of (v, w), the most wanted first."""


def dqn_pilot(policy: Policy) -> Pilot:
    return lambda state, _: policy.file.ranked(policy.q_values(state))


class Navigator:
    """Drives a robot to a goal. Call `step` once for each scan, and send every command that it returns."""

    def __init__(self, robot: Robot, pilot: Pilot, guide: bool = True, shield: bool = True) -> None:
        self.robot = robot
        self.state: np.ndarray | None = None
        """What the policy saw in the last step, if there was a target."""
        self._mission, self._pilot = Mission(robot, guide), pilot
        self._senses, self._shield = self._mission.senses, Shield(robot) if shield else None
        self._command = Command(0.0, 0.0, Status.IDLE)

    @classmethod
    def load(
        cls, path: str | Path, guide: bool = True, shield: bool = True, backend: str = "onnxruntime"
    ) -> "Navigator":
        """Return a navigator for a policy file, with its kernels compiled so that no step has to wait."""
        policy = Policy.load(path, backend)
        robot = Robot(**policy.file.robot)
        rehearse(robot, guide)
        return cls(robot, dqn_pilot(policy), guide, shield)

    @property
    def goal(self) -> Point | None:
        return self._mission.goal

    @property
    def view(self) -> View | None:
        """The obstacles of the last step that had a usable scan."""
        return self._senses.view

    def set_goal(self, x: float, y: float, yaw: float | None = None) -> None:
        """Head for a point of the odometry frame, and there turn to `yaw`. A refused goal ends the last one."""
        self._mission.set_goal(x, y, yaw)

    def cancel(self) -> None:
        self._mission.end(Status.IDLE)

    def step(self, scan: Scan, pose: Pose, now: float) -> Command:
        """Return the command for a scan, the odometry's (x, y, yaw) and the time in seconds.

        Bad or stale input raises nothing: it gives zero velocity, with the reason in `status`.
        """
        self.state = None
        try:
            self._command = self._follow(self._mission.step(scan, pose, now))
        except Halt as halt:
            self._mission.end(halt.status)
            self._command = Command(0.0, 0.0, halt.status)
        return self._command

    def poll(self, now: float) -> Command:
        """Return the command that is in force. Call it from a timer, so that the robot stops if scans do."""
        if self.goal is None:
            self._command = Command(0.0, 0.0, self._mission.resting)
        elif self._senses.watchdog.expired(now):
            self._command = Command(0.0, 0.0, Status.STALE_SCAN)
        return self._command

    def _follow(self, advice: Advice) -> Command:
        if not (advice.target and (view := self.view)):
            return Command(0.0, 0.0, advice.status)
        self._senses.watchdog.check_motion(view.pose, self._command)
        self.state = self._senses.perception.state(view, advice.target)
        choices = np.array([advice.override]) if advice.override else self._pilot(self.state, view)
        if self._shield:
            return self._shield.filter(choices, advice.status, view, self._command)
        return Command(choices.item(0, 0), choices.item(0, 1), advice.status)


def rehearse(robot: Robot, guide: bool) -> None:
    """Run every kernel: turn in a round room through which something moves, and then to a goal's heading."""
    navigator = Navigator(robot, lambda *_: np.array(robot.actions), guide)
    navigator.set_goal(1.0, 0.0)
    for step in range(10):
        ranges = np.full(360, 2.0)
        ranges[60 - 3 * step : 72 - 3 * step] = 1.2 - 0.06 * step
        scan = SimpleNamespace(ranges=ranges, angle_min=0, angle_increment=math.tau / 360, range_min=0, range_max=3)
        navigator.step(scan, (0.0, 0.0, 0.05 * step), 0.2 * step)
    navigator.set_goal(0.0, 0.0, 2.0)
    navigator.step(scan, (0.0, 0.0, 0.5), 2.0)
