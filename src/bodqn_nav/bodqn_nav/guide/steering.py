"""From a waypoint to a target for the policy, or, while the policy is stuck, to a command."""

import math

import numpy as np

from bodqn_nav.geometry import Point, Pose, to_local
from bodqn_nav.perception import View
from bodqn_nav.robot import Robot
from bodqn_nav.shield import MARGIN, free_distance

CONE = 0.8
"""The largest bearing that the policy is given. In training, a goal behind it mostly means that it is on a detour,
and so it learns to drive on."""
LEAD = 0.3
"""The farthest target that a Burger's policy is given, in metres. No wall fits before a goal so near, so it has
learned to head straight for one."""
BEHIND = 2.6
"""Past this bearing the robot keeps turning the same way, or lag would swing it to and fro."""
ALIGNED = 0.15
ESCAPE_SLACK = 0.004
"""Metres beyond the shield's margin that an escape keeps free, so that noise does not close it again."""
_HEADINGS = np.linspace(-math.pi, math.pi, 72, endpoint=False)


class Steering:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._side = 1.0

    def lead(self, pose: Pose, waypoint: Point) -> Point:
        """Return the waypoint, drawn in and swung about the robot until it lies in the cone just ahead."""
        ahead, left = to_local(*waypoint, pose)
        direction = pose[2] + min(max(self._steady(math.atan2(left, ahead)), -CONE), CONE)
        distance = min(math.hypot(ahead, left), LEAD * self._robot.scale)
        return pose[0] + distance * math.cos(direction), pose[1] + distance * math.sin(direction)

    def escape(self, view: View, waypoint: Point) -> np.ndarray:
        """Return the (v, w) that turns on the spot to the free heading that gains the most, and creeps along it."""
        robot, (ahead, left) = self._robot, to_local(*waypoint, view.pose)
        distance, radius = math.hypot(ahead, left), robot.radius + MARGIN + ESCAPE_SLACK
        near = np.hypot(view.xs, view.ys) < distance + 2 * radius
        xs, ys = view.xs[near], view.ys[near]
        room = np.array([free_distance(xs, ys, heading, radius) for heading in _HEADINGS]).clip(0, distance / 2)
        left_over = np.hypot(ahead - room * np.cos(_HEADINGS), left - room * np.sin(_HEADINGS))
        # Any room beats none, and a small charge for turning keeps the choice from flickering.
        costs = left_over + distance * (0.02 * np.abs(_HEADINGS) + (room < 0.025))
        bearing = self._steady(float(_HEADINGS[costs.argmin()]))
        speed = robot.speed / 2 if abs(bearing) < ALIGNED else 0.0
        return np.array([[speed, min(max(2.5 * bearing, -robot.turn_rate), robot.turn_rate)]])

    def _steady(self, bearing: float) -> float:
        if abs(bearing) < BEHIND:
            self._side = bearing
        return math.copysign(bearing, self._side)
