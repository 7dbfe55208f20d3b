"""The goal, and the advice at each scan on how to reach it."""

import math

from bodqn_nav.errors import InputError
from bodqn_nav.geometry import Point, Pose, wrap
from bodqn_nav.guide import Guide
from bodqn_nav.perception import View
from bodqn_nav.robot import Robot
from bodqn_nav.scan import Scan
from bodqn_nav.senses import Senses
from bodqn_nav.status import Advice, Halt, Status

MAX_GOAL_DISTANCE = 1000.0
TOLERANCE = 0.1
"""A Burger has arrived when it is within this many metres, and gets no nearer."""
HEADING_TOLERANCE = 0.08


class Mission:
    def __init__(self, robot: Robot, guide: bool) -> None:
        self._robot, self._tolerance = robot, TOLERANCE * robot.scale
        self.senses = Senses(robot)
        self.guide = Guide(robot, self._tolerance) if guide else None
        self.goal: Point | None = None
        self.resting = Status.IDLE
        """Why there is no goal."""
        self._heading: float | None = None
        self._goal_is_new = self._arrived = False
        self._distance = 0.0

    def set_goal(self, x: float, y: float, yaw: float | None = None) -> None:
        """A goal that is refused ends the last one."""
        self.end(Status.IDLE)
        self.move_goal(x, y, yaw)
        self._goal_is_new, self._arrived, self._distance = True, False, 0.0
        if self.guide:
            self.guide.restart()

    def move_goal(self, x: float, y: float, yaw: float | None = None) -> None:
        """Correct the place of the same goal, as localisation does."""
        if not all(map(math.isfinite, (x, y, yaw or 0.0))):
            self.end(Status.INVALID_GOAL)
            raise InputError(f"the goal ({x}, {y}, {yaw}) is not finite")
        if self.senses.pose and math.dist((x, y), self.senses.pose[:2]) > MAX_GOAL_DISTANCE:
            self.end(Status.GOAL_TOO_FAR)
            raise InputError(f"the goal ({x}, {y}) is beyond the limit of {MAX_GOAL_DISTANCE:.0f} m")
        self.goal, self._heading = (float(x), float(y)), yaw

    def end(self, status: Status) -> None:
        self.goal, self.resting = None, status

    def step(self, scan: Scan, pose: Pose | None, now: float) -> Advice:
        try:
            return self._advise(self._look(scan, pose, now))
        except Halt as halt:
            if halt.status.gave_up or halt.status is Status.REACHED:
                self.end(halt.status)
            return Advice(halt.status)

    def _look(self, scan: Scan, pose: Pose | None, now: float) -> View:
        jumped = self.senses.locate(pose, now)
        goal_is_new, self._goal_is_new = self._goal_is_new, False
        if jumped and self.guide:
            self.guide.forget()
        if jumped and self.goal and not goal_is_new:
            raise Halt(Status.ODOMETRY_JUMP)
        view = self.senses.look(scan)
        if self.guide:
            self.guide.observe(view)
        return view

    def _advise(self, view: View) -> Advice:
        if self.goal is None:
            raise Halt(self.resting)
        distance = math.dist(self.goal, view.pose[:2])
        if distance > MAX_GOAL_DISTANCE:
            raise Halt(Status.GOAL_TOO_FAR)
        nearing, self._distance = self._tolerance / 3 < distance < self._distance, distance
        self._arrived |= distance <= self._tolerance and not nearing
        if not self._arrived:
            advice = self.guide.advise(view, self.goal) if self.guide else Advice(Status.DRIVING, self.goal)
            if advice.status is not Status.REACHED:
                return advice
            self._arrived = True
        if self._heading is None or abs(error := wrap(self._heading - view.pose[2])) < HEADING_TOLERANCE:
            raise Halt(Status.REACHED)
        # One rad/s for each radian is gentle enough that 0.3 s of lag does not carry the turn past its end.
        return Advice(Status.TURNING, self.goal, (0.0, self._robot.limit_turn(error)))
