"""Courses as flat arrays, for kernels."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from bodqn_nav.jit import Record, kernel
from bodqn_tuner.worlds.courses import Course
from bodqn_tuner.worlds.routes import UNREACHED
from bodqn_tuner.worlds.world import World

_COURSE = np.dtype(
    [(name, "i8") for name in ("world", "first_value", "rows", "columns")]
    + [(name, "f8") for name in ("x", "y", "cell", "goal_x", "goal_y", "goal_radius", "range_noise")]
)


class Pool(NamedTuple):
    courses: np.ndarray
    starts: np.ndarray
    distances: np.ndarray


def pack_courses(courses: Sequence[Course]) -> tuple[Pool, tuple[World, ...]]:
    """Return the pool, and the distinct worlds in the order in which it counts them."""
    worlds: dict[World, int] = {}
    grids = {id(course.distance): course.distance.values.ravel() for course in courses}  # which courses may share
    firsts, records = dict(zip(grids, accumulate(map(len, grids.values()), initial=0), strict=False)), []
    for course in courses:
        grid, world = course.distance, worlds.setdefault(course.world, len(worlds))
        place = (*grid[:3], *course.goal, course.goal_radius, course.world.range_noise)
        records.append((world, firsts[id(grid)], *grid.values.shape, *place))
    starts = np.stack([course.starts for course in courses])
    return Pool(np.array(records, _COURSE), starts, np.concatenate(list(grids.values()))), tuple(worlds)


@kernel
def distance_left(pool: Pool, course: Record, body: Record) -> float:
    """Return the shortest path's length, bilinear in the reached samples around the robot, or UNREACHED."""
    across, up = (body.x - course.x) / course.cell, (body.y - course.y) / course.cell
    column, row = int(math.floor(across)), int(math.floor(up))  # noqa: RUF046 (on a GPU, floor gives a float)
    if not (0 <= row < course.rows - 1 and 0 <= column < course.columns - 1):
        return UNREACHED
    total = weights = 0.0
    for r in (row, row + 1):
        for c in (column, column + 1):
            value = pool.distances[course.first_value + r * course.columns + c]
            weight = (1 - abs(up - r)) * (1 - abs(across - c)) * (value < UNREACHED)
            total += weight * value
            weights += weight
    return total / weights if weights > 1e-9 else UNREACHED
