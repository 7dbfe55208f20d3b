"""Following a planned path, an array of (column, row), through the map's `crowding`."""

import math

import numpy as np

from bodqn_nav.geometry import Point
from bodqn_nav.guide.occupancy import RINGS, ring_of
from bodqn_nav.guide.planner import RING_COSTS
from bodqn_nav.jit import kernel


@kernel
def _ring_at(crowding: np.ndarray, column: float, row: float) -> int:
    return ring_of(crowding[int(row), int(column)])


@kernel
def nearest(path: np.ndarray, index: int, here: Point) -> tuple[int, float]:
    """Return the index of the nearest of the next few points from `index` on, and its distance."""
    best, least = index, math.inf
    for i in range(index, min(index + 8, len(path))):
        distance = math.hypot(path[i, 0] - here[0], path[i, 1] - here[1])
        if distance <= least:
            best, least = i, distance
    return best, least


@kernel
def cost(path: np.ndarray, index: int, crowding: np.ndarray) -> float:
    """Return what the rest of the path costs now, or infinity if it has become blocked."""
    total = 0.0
    for i in range(index + 1, len(path)):
        ring = _ring_at(crowding, path[i, 0], path[i, 1])
        if ring == 0 and i > index + 2:
            return math.inf
        total += RING_COSTS[ring] * math.hypot(path[i, 0] - path[i - 1, 0], path[i, 1] - path[i - 1, 1])
    return total


@kernel
def farthest_in_sight(path: np.ndarray, index: int, here: Point, crowding: np.ndarray, reach: float) -> int:
    """Return the last point within `reach` to which a straight line is about as roomy as the path itself."""
    tightest = min(_ring_at(crowding, here[0], here[1]), len(RINGS) - 4)
    last = min(index + 2, len(path) - 1)
    for i in range(index, len(path)):
        dx, dy = path[i, 0] - here[0], path[i, 1] - here[1]
        length = math.hypot(dx, dy)
        tightest = min(tightest, _ring_at(crowding, path[i, 0], path[i, 1]))
        if i <= last:
            continue
        if length > reach:
            break
        for step in range(1, int(length)):
            if _ring_at(crowding, here[0] + dx * step / length, here[1] + dy * step / length) < tightest:
                return last
        last = i
    return last
