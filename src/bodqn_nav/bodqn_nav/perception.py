"""What is around the robot: the last scan's returns, and earlier ones that the lidar can no longer see."""

import math
from typing import NamedTuple

import numpy as np

from bodqn_nav.geometry import Point, Pose, relative, to_local, wrap
from bodqn_nav.jit import kernel
from bodqn_nav.movers import Movement, MoverTracker
from bodqn_nav.robot import Robot
from bodqn_nav.scan import Mount, Scan, Sweep, ray_towards, read_scan
from bodqn_nav.state import GOAL_RADIUS, MAX_RANGE, SECTOR_EDGES, SECTORS, STATE_SIZE, fill_state
from bodqn_nav.status import Halt, Status

MEMORY_POINTS = 2048
MEMORY_RANGE = 1.0
BLIND_MARGIN = 0.03
UNSEEN_CLEARANCE = 0.3
"""A sector outside the lidar's view reads as an obstacle this far from a Burger's footprint."""

_SECTOR_CENTRES = ((SECTOR_EDGES[:-1] + SECTOR_EDGES[1:]) / 2).tolist()


class View(NamedTuple):
    """Obstacles as float32 points in the axle's frame. The first `fresh` are the returns of `sweep`."""

    xs: np.ndarray
    ys: np.ndarray
    fresh: int
    sweep: Sweep
    pose: Pose
    movement: Movement
    period: float
    """Seconds since the scan before."""


class Perception:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.mount = Mount(robot.lidar_x, robot.lidar_y, robot.lidar_yaw)
        self._last: View | None = None
        self._movement, self._clock = MoverTracker(robot), 0.0

    def forget(self) -> None:
        self._last = None
        self._movement.forget()

    def update(self, scan: Scan, pose: Pose, period: float) -> View:
        """Return the view, `period` seconds after the last scan, or raise Halt if this one cannot be trusted."""
        self._clock += period
        sweep = read_scan(scan, self.mount)
        if not _covers(sweep, 0.0):
            raise Halt(Status.BLIND_AHEAD)
        xs, ys = np.empty((2, len(sweep.ranges) + MEMORY_POINTS), np.float32)
        count = fresh = _project(sweep, xs, ys)
        if not fresh and not self._may_be_empty(sweep):
            raise Halt(Status.EMPTY_SCAN)
        if last := self._last:
            count = _remember(last.xs, last.ys, relative(pose, last.pose), sweep, xs, ys, fresh)
        movement = self._movement.update(xs[:fresh], ys[:fresh], sweep, pose, self._clock)
        self._last = View(xs[:count], ys[:count], fresh, sweep, pose, movement, period)
        return self._last

    def _may_be_empty(self, sweep: Sweep) -> bool:
        """Tell a wide hall, whose last few returns faded out far away, from a lidar that has failed."""
        if self._last is None:
            return sweep.declared_empty
        last = self._last.sweep
        few = self._last.fresh * abs(last.step) < math.pi / 2
        return few and last.ranges.min() > 0.7 * min(last.reach, MAX_RANGE)

    def state(self, view: View, target: Point) -> np.ndarray:
        """Return the 12-d state for a target in the odometry frame."""
        state = np.empty(STATE_SIZE, np.float32)
        fill_state(view.xs, view.ys, view.pose, target, state)
        # Training ends at the goal's radius, so the policy has never seen a nearer target.
        state[SECTORS] = max(state[SECTORS], GOAL_RADIUS * self._robot.scale)
        if view.sweep.view_half_width < math.pi:
            unseen = [not _covers(view.sweep, centre) for centre in _SECTOR_CENTRES]
            assumed = self._robot.radius + UNSEEN_CLEARANCE * self._robot.scale
            np.minimum(state[:SECTORS], assumed, out=state[:SECTORS], where=unseen)
        return state


@kernel
def _covers(sweep: Sweep, angle: float) -> bool:
    return abs(wrap(angle - sweep.view_centre)) <= sweep.view_half_width


@kernel
def _project(sweep: Sweep, xs: np.ndarray, ys: np.ndarray) -> int:
    count, cos, sin = 0, math.cos(sweep.first), math.sin(sweep.first)
    step_cos, step_sin = math.cos(sweep.step), math.sin(sweep.step)
    for distance in sweep.ranges:
        if distance < np.inf:
            xs[count], ys[count] = sweep.x + distance * cos, sweep.y + distance * sin
            count += 1
        cos, sin = cos * step_cos - sin * step_sin, sin * step_cos + cos * step_sin
    return count


@kernel
def _remember(
    old_xs: np.ndarray,
    old_ys: np.ndarray,
    moved: Pose,
    sweep: Sweep,
    xs: np.ndarray,
    ys: np.ndarray,
    count: int,
) -> int:
    """Append each near point of the last view that this sweep could not have seen, and return the new count."""
    for i in range(len(old_xs)):
        if old_xs[i] ** 2 + old_ys[i] ** 2 > MEMORY_RANGE**2 or count == len(xs):
            continue
        x, y = to_local(old_xs[i], old_ys[i], moved)
        dx, dy = x - sweep.x, y - sweep.y
        too_close = dx * dx + dy * dy < (sweep.blind + BLIND_MARGIN) ** 2
        if not too_close and sweep.view_half_width >= math.pi:
            continue
        angle = math.atan2(dy, dx)
        if not _covers(sweep, angle) or (too_close and not _has_return(sweep, angle)):
            xs[count], ys[count] = x, y
            count += 1
    return count


@kernel
def _has_return(sweep: Sweep, angle: float) -> bool:
    ray = ray_towards(sweep, angle)
    return ray < len(sweep.ranges) and sweep.ranges[ray] < np.inf
