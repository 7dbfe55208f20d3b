"""Courses: a world, a goal and the starts from which it can be reached."""

import enum
import functools
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from bodqn_nav.errors import InputError
from bodqn_nav.geometry import Point
from bodqn_nav.robot import Robot
from bodqn_nav.state import GOAL_RADIUS
from bodqn_tuner.worlds.places import Place
from bodqn_tuner.worlds.routes import UNREACHED, Grid, clearance_grid, distance_grid, shortest_path
from bodqn_tuner.worlds.world import World

# Lengths for a Burger, in metres; they grow with `Robot.scale`.
CELL = 0.05
START_MARGIN = 0.1
"""Free space between the footprint and any obstacle, at a start or a goal that is drawn."""
DETOUR = 3.0
"""How far beyond the longest start the distances go, for robots that take a wrong turn."""

STARTS = 32
ATTEMPTS = 200
MOST_GOALS = 200
"""In one fixed world. In a building, each one's distances take a megabyte and several milliseconds."""


class Split(enum.IntEnum):
    """Part of each course's seed, so that no choice of seeds makes two splits share a world."""

    TRAINING = 0
    VALIDATION = 1
    TEST = 2


@dataclass(frozen=True, eq=False)
class Course:
    world: World
    robot: Robot
    goal: Point
    goal_radius: float
    distance: Grid
    """Length of the shortest path to the goal."""
    starts: np.ndarray
    """Rows of (x, y, yaw). Evaluation uses the first."""

    def shortest_path(self) -> np.ndarray:
        """Return the corners, shape (n, 2), of the shortest path from the first start."""
        clearance, _ = _survey(self.world, self.robot)
        corners = shortest_path(self.distance, (self.starts[0, 0], self.starts[0, 1]), clearance, self.robot.radius)
        return np.vstack([self.starts[0, :2], corners[1:-1], self.goal])


def draw_course(place: Place, robot: Robot, split: Split, seed: int, index: int) -> Course:
    """Return the course that these arguments always give."""
    name = zlib.crc32(place.name.encode()) if place.world is None else 0  # a file may be renamed
    rng = np.random.default_rng([split, name, index, seed])
    for _ in range(1 if place.start and place.goal else ATTEMPTS):
        if course := _try_course(place, place.draw_world(rng, robot.scale), robot, rng):
            return course
    shortest, longest = place.path_lengths
    between = "from the start to the goal" if place.start and place.goal else f"of {shortest:.1f} to {longest:.0f} m"
    raise InputError(f"{place.name}: found no path {between} that a robot of radius {robot.radius} m fits through")


def draw_courses(places: Sequence[Place], robot: Robot, split: Split, count: int) -> list[Course]:
    """Return courses that are dealt in turn to the places. A fixed world's later ones are earlier ones, begun anew."""
    courses, in_fixed = [], list[Course]()
    for index in range(count):
        place = places[index % len(places)]
        if place.world and len(in_fixed) >= MOST_GOALS:
            course = replace(in_fixed[-MOST_GOALS], starts=np.roll(in_fixed[-MOST_GOALS].starts, -1, axis=0))
        else:
            course = draw_course(place, robot, split, 0, index)
        courses.append(course)
        in_fixed += [course] if place.world else []
    return courses


@functools.lru_cache(maxsize=32)  # a map's must outlast those of the tasks that are dealt between its courses
def _survey(world: World, robot: Robot) -> tuple[Grid, np.ndarray]:
    """Return the clearance, and the flat indices of the samples that are roomy enough for a start or goal."""
    cell, roomy = CELL * robot.scale, robot.radius + START_MARGIN * robot.scale
    clearance = clearance_grid(world, cell, reach=roomy + cell)
    return clearance, np.flatnonzero(clearance.values >= roomy)


def _try_course(place: Place, world: World, robot: Robot, rng: Generator) -> Course | None:
    clearance, roomy = _survey(world, robot)
    if not len(roomy):
        return None
    scale = robot.scale if place.world is None else 1.0
    shortest, longest = (length * scale for length in place.path_lengths)
    if place.start and place.goal:
        shortest, longest = 0.0, UNREACHED / 2
    x, y = place.goal or clearance.points(rng.choice(roomy))
    # With half a cell to spare at the samples, the footprint also fits between them.
    distance = distance_grid(clearance, robot.radius + clearance.cell / 2, (x, y), longest + DETOUR * scale)

    if place.start:
        if not shortest <= distance.at(np.array([place.start[:2]]), UNREACHED)[0] <= longest:
            return None
        starts = np.tile(np.array(place.start, float), (STARTS, 1))
    else:
        candidates = np.flatnonzero((distance.values >= shortest) & (distance.values <= longest))
        points = distance.points(rng.choice(candidates, 4 * STARTS if len(candidates) else 0))
        margin = robot.radius + START_MARGIN * robot.scale
        free = clearance.at(points, 0.0) >= margin
        for mover in world.movers:
            free &= np.hypot(points[:, 0] - mover.x, points[:, 1] - mover.y) > mover.radius + 2 * margin
        if not free.any():
            return None
        starts = np.column_stack([np.resize(points[free], (STARTS, 2)), rng.uniform(-math.pi, math.pi, STARTS)])
    return Course(world, robot, (float(x), float(y)), GOAL_RADIUS * robot.scale, distance, starts)
