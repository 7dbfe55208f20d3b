"""A* through the robot's own map. It works in slices, so that no step of the navigator takes long."""

import enum
import math
from typing import NamedTuple

import numpy as np

from bodqn_nav import heap
from bodqn_nav.geometry import Point
from bodqn_nav.guide.occupancy import BORDER, RINGS, SIZE, Layers, ring_of
from bodqn_nav.jit import Record, kernel

SLICE = 12_000
"""Cells that one call may expand."""
RING_COSTS = np.array([60.0, 12.0, 4.0, 1.8, 1.3, 1.1, 1.03, 1.0])
"""The cost of a cell's width, by the ring of its nearest obstacle. The first ring is entered only near the
start, where the robot may already be."""
UNSEEN_COST = 1.1
GREED = 1.1
"""The heuristic's weight. At UNSEEN_COST, the search runs straight through unseen space."""

# Sixteen directions keep a path within 3% of the straight line.
_MOVES = np.array([(r, c) for r in range(-2, 3) for c in range(-2, 3) if math.gcd(r, c) == 1])
_LENGTHS = np.hypot(*_MOVES.T)
_NODE = np.dtype([("cost", "f4"), ("search", "u2"), ("move", "i1"), ("closed", "?")])
_SEARCH = np.dtype(
    [(name, "i8") for name in ("number", "size", "start", "end")] + [(name, "f8") for name in ("x", "y", "reach")]
)


class Result(enum.IntEnum):
    SEARCHING = 0
    FOUND = 1
    NO_PATH = 2


class _Memory(NamedTuple):
    nodes: np.ndarray
    keys: np.ndarray
    cells: np.ndarray
    search: np.ndarray


class Planner:
    """Positions are in cells, as (column, row)."""

    def __init__(self) -> None:
        queue = SIZE * SIZE
        self._memory = _Memory(
            np.zeros(SIZE * SIZE, _NODE), np.zeros(queue, np.float32), np.zeros(queue, np.int32), np.zeros(1, _SEARCH)
        )

    def begin(self, start: Point, goal: Point, reach: float) -> None:
        """Start a search for any cell within `reach` of the goal, or, for a goal off the map, for its edge."""
        memory, cell = self._memory, int(start[1]) * SIZE + int(start[0])
        number = int(memory.search["number"][0]) + 1
        if number == 2**16:
            memory.nodes.fill(0)
            number = 1
        memory.search[0] = (number, 1, cell, -1, *goal, reach)
        memory.nodes[cell] = (0.0, number, -1, False)
        memory.keys[0], memory.cells[0] = 0.0, cell

    def advance(self, layers: Layers) -> Result:
        return Result(_expand(self._memory, layers))

    def path(self) -> np.ndarray:
        """Return the centres of the cells of the path that was found, shape (n, 2)."""
        search = self._memory.search[0]
        path = np.empty((int(self._memory.nodes["cost"][search["end"]]) + 2, 2))
        count = _trace(self._memory.nodes, search["end"], path)
        return path[:count][::-1].copy()


@kernel
def _inside(column: float, row: float) -> bool:
    return min(column, row) >= BORDER and max(column, row) < SIZE - BORDER


@kernel
def _to_goal(search: Record, row: int, column: int) -> float:
    return math.sqrt((column + 0.5 - search.x) ** 2 + (row + 0.5 - search.y) ** 2)


@kernel
def _expand(memory: _Memory, layers: Layers) -> int:
    search, nodes = memory.search[0], memory.nodes
    start_row, start_column = divmod(search.start, SIZE)
    for _ in range(SLICE):
        while search.size > 0 and nodes[memory.cells[0]].closed:
            search.size = heap.pop(memory.keys, memory.cells, search.size)
        if search.size == 0 or search.size + len(_MOVES) > len(memory.keys):
            return Result.NO_PATH.value
        here = memory.cells[0]
        search.size = heap.pop(memory.keys, memory.cells, search.size)
        nodes[here].closed = True
        row, column = divmod(here, SIZE)
        inside = _inside(column, row)
        if _to_goal(search, row, column) <= search.reach or not (inside or _inside(search.x, search.y)):
            search.end = here
            return Result.FOUND.value
        if not inside:
            continue
        for move in range(len(_MOVES)):
            r, c = row + _MOVES[move, 0], column + _MOVES[move, 1]
            node = nodes[r * SIZE + c]
            known = node.search == search.number
            if known and node.closed:
                continue
            ring = ring_of(layers.crowding[r, c])
            if ring == 0 and (r - start_row) ** 2 + (c - start_column) ** 2 > RINGS[0] ** 2:
                continue
            rate = RING_COSTS[ring] * (1.0 if layers.evidence[r, c] else UNSEEN_COST)
            cost = nodes[here].cost + _LENGTHS[move] * rate
            if not known or cost < node.cost - 0.01:
                node.cost, node.search, node.move, node.closed = cost, search.number, move, False
                key = cost + GREED * _to_goal(search, r, c)
                search.size = heap.push(memory.keys, memory.cells, search.size, key, r * SIZE + c)
    return Result.SEARCHING.value


@kernel
def _trace(nodes: np.ndarray, cell: int, path: np.ndarray) -> int:
    for count in range(len(path)):
        path[count, 0], path[count, 1] = cell % SIZE + 0.5, cell // SIZE + 0.5
        move = nodes[cell].move
        if move < 0:
            return count + 1
        cell -= _MOVES[move, 0] * SIZE + _MOVES[move, 1]
    return len(path)
