"""From a waypoint to a target for the policy, or, while the policy is stuck, to a command."""

import math

import numpy as np

from bodqn_nav.geometry import Point, Pose, to_local
from bodqn_nav.jit import kernel
from bodqn_nav.perception import View
from bodqn_nav.robot import Robot
from bodqn_nav.shield import MARGIN, free_distance

CONE = 1.1
"""The largest bearing that the policy is given. In training, a goal behind it mostly means that it is on a detour,
and so it learns to drive on."""
LEAD = 0.4
"""The farthest target that a Burger's policy is given, in metres. No wall fits before a goal so near, so it has
learned to head straight for one."""
GAIN = 1.5
"""Bearings are exaggerated by this factor, since a goal so near is reached even by a policy that aims beside it."""
BEHIND = 2.6
"""Past this bearing the robot keeps turning the same way, or lag would swing it to and fro."""
ALIGNED = 0.15
ESCAPE_SLACK = 0.004
"""Metres beyond the shield's margin that an escape keeps free, so that noise does not close it again."""
FORESIGHT = 3.0
"""Seconds for which movers are expected to keep their velocity."""
WANTED_GAP = 0.15
"""Metres between the footprint and a mover that passes."""
_HEADINGS = np.linspace(-math.pi, math.pi, 72, endpoint=False)


class Steering:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._side = 1.0

    def lead(self, pose: Pose, waypoint: Point) -> Point:
        """Return the waypoint, drawn in and swung about the robot until it lies in the cone just ahead."""
        ahead, left = to_local(*waypoint, pose)
        direction = pose[2] + min(max(GAIN * self._steady(math.atan2(left, ahead)), -CONE), CONE)
        distance = min(math.hypot(ahead, left), LEAD * self._robot.scale)
        return pose[0] + distance * math.cos(direction), pose[1] + distance * math.sin(direction)

    def escape(self, view: View, waypoint: Point) -> tuple[float, float]:
        """Return the (v, w) that turns on the spot to the free heading that gains the most, and creeps along it."""
        robot, (ahead, left) = self._robot, to_local(*waypoint, view.pose)
        distance = math.hypot(ahead, left)
        room = self._rooms(view, _HEADINGS, distance / 2, ESCAPE_SLACK)
        left_over = np.hypot(ahead - room * np.cos(_HEADINGS), left - room * np.sin(_HEADINGS))
        # Any room beats none, and a small charge for turning keeps the choice from flickering.
        costs = left_over + distance * (0.02 * np.abs(_HEADINGS) + (room < 0.025))
        bearing = self._steady(float(_HEADINGS[costs.argmin()]))
        speed = robot.speed / 2 if abs(bearing) < ALIGNED else 0.0
        return speed, robot.limit_turn(2.0 * bearing)

    def dodge(self, view: View, waypoint: Point) -> Point | None:
        """Return another waypoint if the way to this one comes too near to where a mover will be."""
        if not len(view.movement.movers):
            return None
        robot, (ahead, left) = self._robot, to_local(*waypoint, view.pose)
        headings = np.append(math.atan2(left, ahead), _HEADINGS[::3])
        rooms = np.append(np.inf, self._rooms(view, headings[1:], robot.speed * FORESIGHT, 0.02))
        gaps = np.empty(len(headings))
        _passing_gaps(view.movement.movers, headings, rooms, robot.speed, robot.turn_rate, gaps)
        gaps = np.minimum(gaps - robot.radius, WANTED_GAP)
        if gaps[0] == WANTED_GAP:
            return None
        # The gap comes first. Among equals, go on towards the waypoint, and turn little.
        gain = np.minimum(rooms, robot.speed * FORESIGHT) * np.cos(headings - headings[0])
        heading = view.pose[2] + headings[(gaps + 0.05 * gain - 0.005 * np.abs(headings)).argmax()]
        distance = math.hypot(ahead, left)
        return view.pose[0] + distance * math.cos(heading), view.pose[1] + distance * math.sin(heading)

    def _rooms(self, view: View, headings: np.ndarray, farthest: float, slack: float) -> np.ndarray:
        """Return how far the shield would let the robot go along each heading."""
        radius = self._robot.radius + MARGIN + slack
        near = np.hypot(view.xs, view.ys) < farthest + radius
        xs, ys = view.xs[near], view.ys[near]
        return np.array([free_distance(xs, ys, heading, radius) for heading in headings]).clip(0, farthest)

    def _steady(self, bearing: float) -> float:
        if abs(bearing) < BEHIND:
            self._side = bearing
        return math.copysign(bearing, self._side)


@kernel
def _passing_gaps(
    movers: np.ndarray, headings: np.ndarray, rooms: np.ndarray, speed: float, turn_rate: float, gaps: np.ndarray
) -> None:
    """Write how near any mover would come to the axle, if the robot turned to a heading and drove its room."""
    for i in range(len(headings)):
        gaps[i] = np.inf
        for step in range(2, 16):
            seconds = FORESIGHT * step / 15
            driven = min(speed * max(seconds - 0.1 - 0.8 * abs(headings[i]) / turn_rate, 0.0), rooms[i])
            x, y = driven * math.cos(headings[i]), driven * math.sin(headings[i])
            for mover in movers:
                dx, dy = mover[0] + mover[3] * seconds - x, mover[1] + mover[4] * seconds - y
                gaps[i] = min(gaps[i], math.sqrt(dx * dx + dy * dy) - mover[2])
