"""The guide: it maps what the robot sees, plans through that map, and gives the policy a waypoint."""

import math

import numpy as np

from bodqn_nav.geometry import Point
from bodqn_nav.guide import path as paths
from bodqn_nav.guide.occupancy import OccupancyMap
from bodqn_nav.guide.planner import Planner, Result
from bodqn_nav.guide.steering import Steering
from bodqn_nav.perception import View
from bodqn_nav.robot import Robot
from bodqn_nav.status import Advice, Halt, Status

# In cells, of which the robot's radius is three.
LOOKAHEAD = 17.0
RECOVERY_LOOKAHEAD = 5.0
STRAYED = 8.0
PROGRESS = 4.0
RECOVERED = 3.0
NEAR_POINTS = 10

# In seconds.
REPLAN_PERIOD = 1.0
RECOVERY_TIME = 8.0
RETRY_TIME = 3.0
PATIENCE = 300.0
"""How long the robot may go without getting nearer to the goal than it has been."""

MAX_RESTARTS = 2
"""How often a map with no path is thrown away, in case drift or a passer-by closed the way."""


class Guide:
    def __init__(self, robot: Robot, tolerance: float) -> None:
        self._tolerance, self._steering = tolerance, Steering(robot)
        self.map = OccupancyMap(robot)
        self._planner = Planner()
        # Time enough to turn about and make progress.
        self._stuck_time = 1.1 * (math.pi / robot.turn_rate + PROGRESS * self.map.cell / robot.speed)
        self.restart()

    def restart(self) -> None:
        """Begin on a new goal, keeping the map."""
        self._drop_plan()
        self._clock = self._planned_at = self._progressed_at = self._nearest_at = 0.0
        self._advance, self._nearest = 0.0, math.inf
        self._recovering = False
        self._no_path_since: float | None = None
        self._restarts = 0

    def forget(self) -> None:
        self.map.clear()
        self._drop_plan()

    def observe(self, view: View) -> None:
        if self.map.update(view):
            self._drop_plan()

    def _drop_plan(self) -> None:
        self._path: np.ndarray | None = None
        self._index, self._searching = 0, False
        self._sought = self._planned_goal = (math.inf, math.inf)

    def path(self) -> np.ndarray:
        """Return the rest of the path, shape (n, 2), in the odometry frame."""
        if self._path is None or self.map.origin is None:
            return np.empty((0, 2))
        return self._path[self._index :] * self.map.cell + self.map.origin

    def advise(self, view: View, goal: Point) -> Advice:
        """Return the policy's target, with an override while it is stuck. Raises Halt to wait, or to give up."""
        self._clock += view.period
        distance = math.dist(view.pose[:2], goal)
        if distance < self._nearest - PROGRESS * self.map.cell:
            self._nearest, self._nearest_at = distance, self._clock
        if self._clock - self._nearest_at > PATIENCE:
            raise Halt(Status.NO_PROGRESS)

        here = self.map.to_cells(*view.pose[:2])
        path = self._keep_planned(here, goal, distance)
        if self._clock - self._progressed_at > self._stuck_time + RETRY_TIME and distance < 1.5 * self._tolerance:
            return Advice(Status.REACHED)  # The goal is beside an obstacle, and this is as near as it gets.
        self._watch_progress(path)
        reach = RECOVERY_LOOKAHEAD if self._recovering else LOOKAHEAD
        index = paths.farthest_in_sight(path, self._index, here, self.map.layers.crowding, reach)
        waypoint = self.map.to_metres(*path[index].tolist())
        if index == len(path) - 1 and math.dist(waypoint, goal) < 2 * self._tolerance:
            waypoint = goal
        if aside := self._steering.dodge(view, waypoint):
            waypoint, self._progressed_at = aside, self._progressed_at + view.period
        if self._recovering:
            return Advice(Status.RECOVERING, waypoint, self._steering.escape(view, waypoint))
        return Advice(Status.DRIVING, self._steering.lead(view.pose, waypoint))

    def _keep_planned(self, here: Point, goal: Point, distance: float) -> np.ndarray:
        usable = self._follow(here) and math.dist(goal, self._planned_goal) < self._tolerance
        if not self._searching and (not usable or self._clock - self._planned_at > REPLAN_PERIOD):
            self._planner.begin(here, self.map.to_cells(*goal), 1.5 * self._tolerance / self.map.cell)
            self._searching, self._sought = True, goal
        if self._searching:
            result = self._planner.advance(self.map.layers)
            if result is not Result.SEARCHING:
                self._searching, self._planned_at = False, self._clock
            if result is Result.FOUND:
                self._adopt(self._planner.path(), usable)
                self._follow(here)
            elif result is Result.NO_PATH:
                self._path = None
                self._without_path(distance)
            elif self._path is not None and self._cost(self._path[: self._index + NEAR_POINTS]) == math.inf:
                self._path = None  # Until then, the robot drives on while a long search runs.
        if self._path is None:
            self._progressed_at = self._clock
            raise Halt(Status.PLANNING)
        return self._path

    def _follow(self, here: Point) -> bool:
        """Move along the path with the robot, and return whether it is still good to follow."""
        if self._path is None:
            return False
        index, off = paths.nearest(self._path, self._index, here)
        self._advance += math.dist(self._path[index], self._path[self._index])
        self._index = index
        return off < STRAYED and self._cost(self._path) < math.inf

    def _cost(self, path: np.ndarray) -> float:
        return paths.cost(path, self._index, self.map.layers.crowding)

    def _adopt(self, path: np.ndarray, old_is_usable: bool) -> None:
        """Change paths only for a clear gain, so that the robot does not waver between two equal ones."""
        self._no_path_since = None
        old = self._cost(self._path) if old_is_usable and self._path is not None else math.inf
        if paths.cost(path, 0, self.map.layers.crowding) <= old - PROGRESS:
            self._path, self._index, self._planned_goal = path, 0, self._sought

    def _without_path(self, distance: float) -> None:
        if self._no_path_since is None:
            self._no_path_since = self._clock
        if self._clock - self._no_path_since < RETRY_TIME:
            return
        if self._restarts == MAX_RESTARTS:
            raise Halt(Status.UNREACHABLE)
        self._restarts, self._no_path_since = self._restarts + 1, None
        self.forget()

    def _watch_progress(self, path: np.ndarray) -> None:
        if self._advance >= (RECOVERED if self._recovering else PROGRESS):
            self._advance, self._progressed_at, self._recovering = 0.0, self._clock, False
        waited = self._clock - self._progressed_at
        if waited > self._stuck_time + RECOVERY_TIME:
            self.map.block(*self.map.to_metres(*path[min(self._index + 3, len(path) - 1)]))
            self._progressed_at = self._clock - self._stuck_time
            self._drop_plan()
            raise Halt(Status.PLANNING)
        self._recovering = waited > self._stuck_time
