"""Shortest paths through the true world, for drawing episodes, rewarding progress and SPL."""

import math
from typing import NamedTuple

import numpy as np

from bodqn_nav import heap
from bodqn_nav.geometry import Point
from bodqn_nav.jit import finite_kernel, kernel
from bodqn_tuner.worlds.world import World

UNREACHED = 1e6


class Grid(NamedTuple):
    """Samples of a function of the plane: `values[row, column]` lies at (x, y) + (column, row) * cell."""

    x: float
    y: float
    cell: float
    values: np.ndarray

    def points(self, indices: np.ndarray) -> np.ndarray:
        """Return the (x, y) of flat indices."""
        rows, columns = np.divmod(indices, self.values.shape[1])
        return np.stack([self.x + columns * self.cell, self.y + rows * self.cell], axis=-1)

    def at(self, points: np.ndarray, outside: float) -> np.ndarray:
        """Return the samples nearest to points of shape (n, 2)."""
        columns, rows = np.rint((points - (self.x, self.y)) / self.cell).astype(int).T
        inside = (rows >= 0) & (rows < self.values.shape[0]) & (columns >= 0) & (columns < self.values.shape[1])
        return np.where(inside, self.values[rows * inside, columns * inside], outside)

    def nearest(self, point: Point) -> tuple[int, int]:
        """Return the (row, column) nearest to a point."""
        return round((point[1] - self.y) / self.cell), round((point[0] - self.x) / self.cell)


def clearance_grid(world: World, cell: float, reach: float) -> Grid:
    """Return the distance to the nearest fixed obstacle, capped at `reach`; at most zero inside one."""
    left, bottom, right, top = world.bounds
    shape = (math.ceil((top - bottom) / cell) + 1, math.ceil((right - left) / cell) + 1)
    grid = Grid(float(left), float(bottom), cell, np.full(shape, reach, np.float32))
    # Every shape is a box with rounded corners: (x, y, yaw, length, width, rounding).
    _stamp(grid, np.insert(world.boxes, 5, 0.0, axis=1), reach)
    _stamp(grid, np.insert(world.cylinders, (2, 2, 2), 0.0, axis=1), reach)
    if world.floor is not None:
        ax, ay, bx, by = world.floor_edges().T
        _stamp(grid, np.column_stack([(ax + bx) / 2, (ay + by) / 2, 0 * ax, abs(bx - ax), abs(by - ay), 0 * ax]), reach)
        rows, columns = (
            ((low + np.arange(count) * cell) / world.resolution).astype(int).clip(0, cells - 1)
            for low, count, cells in zip((bottom, left), shape, world.floor.shape, strict=True)
        )
        grid.values[~world.floor[np.ix_(rows, columns)]] = 0
    return grid


@finite_kernel
def _stamp(grid: Grid, shapes: np.ndarray, reach: float) -> None:
    rows, columns = grid.values.shape
    for i in range(len(shapes)):
        x, y, rounding = shapes[i, 0] - grid.x, shapes[i, 1] - grid.y, shapes[i, 5]
        cos, sin = math.cos(shapes[i, 2]), math.sin(shapes[i, 2])
        half_length, half_width = shapes[i, 3] / 2, shapes[i, 4] / 2
        span_x = abs(cos) * half_length + abs(sin) * half_width + rounding + reach
        span_y = abs(sin) * half_length + abs(cos) * half_width + rounding + reach
        first, last = max(int((x - span_x) / grid.cell), 0), min(int((x + span_x) / grid.cell) + 1, columns)
        for row in range(max(int((y - span_y) / grid.cell), 0), min(int((y + span_y) / grid.cell) + 1, rows)):
            for column in range(first, last):
                dx, dy = column * grid.cell - x, row * grid.cell - y
                along = max(abs(cos * dx + sin * dy) - half_length, 0.0)
                across = max(abs(cos * dy - sin * dx) - half_width, 0.0)
                distance = math.sqrt(along * along + across * across) - rounding
                grid.values[row, column] = min(grid.values[row, column], distance)


def distance_grid(clearance: Grid, passable: float, goal: Point, limit: float) -> Grid:
    """Return the length of the shortest path to `goal` that keeps `passable` from obstacles.

    The grid covers only what lies within `limit` of the goal; longer paths read UNREACHED.
    """
    (row, column), span = clearance.nearest(goal), math.ceil(limit / clearance.cell)
    bottom, left = max(row - span, 0), max(column - span, 0)
    unsettled = clearance.values[bottom : row + span + 1, left : column + span + 1] >= passable
    unsettled[(0, -1), :] = unsettled[:, (0, -1)] = False
    values: np.ndarray = np.full(unsettled.shape, UNREACHED, np.float32)
    keys, cells = np.empty(4 * values.size, np.float32), np.empty(4 * values.size, np.int32)
    source = (row - bottom) * values.shape[1] + column - left
    _march(unsettled.ravel(), values.ravel(), values.shape[1], source, clearance.cell, limit, keys, cells)
    return Grid(clearance.x + left * clearance.cell, clearance.y + bottom * clearance.cell, clearance.cell, values)


@finite_kernel
def _march(
    unsettled: np.ndarray,
    values: np.ndarray,
    width: int,
    source: int,
    cell: float,
    limit: float,
    keys: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Solve |grad values| = 1 by fast marching, which unlike Dijkstra's search favours no direction."""
    values[source] = 0.0
    size = heap.push(keys, cells, 0, 0.0, source)
    while size > 0 and keys[0] < limit:
        here = cells[0]
        size = heap.pop(keys, cells, size)
        if not unsettled[here]:
            continue
        unsettled[here] = False
        for there in (here - 1, here + 1, here - width, here + width):
            if unsettled[there]:
                a, b = (min(values[there - 1], values[there + 1]), min(values[there - width], values[there + width]))
                if abs(a - b) >= cell:
                    value = min(a, b) + cell
                else:
                    value = (a + b + math.sqrt(2 * cell * cell - (a - b) ** 2)) / 2
                if value < values[there] - 1e-4:
                    values[there] = value
                    size = heap.push(keys, cells, size, value, there)


def shortest_path(distance: Grid, start: Point, clearance: Grid, radius: float) -> np.ndarray:
    """Return the corners, shape (n, 2), of a disc's shortest path from a reached sample to the grid's goal."""
    row, column = distance.nearest(start)
    trail = np.empty(int(2 * distance.values[row, column] / distance.cell) + 2, np.int64)
    count = _descend(distance.values, row, column, trail)
    (bottom, left), (rows, columns) = clearance.nearest((distance.x, distance.y)), distance.values.shape
    count = _pull_taut(clearance.values[bottom : bottom + rows, left : left + columns] >= radius, trail[:count])
    return distance.points(trail[:count])


@kernel
def _descend(values: np.ndarray, row: int, column: int, trail: np.ndarray) -> int:
    for count in range(len(trail)):
        trail[count] = row * values.shape[1] + column
        steepest, best = 0.0, (row, column)
        for r in range(row - 1, row + 2):
            for c in range(column - 1, column + 2):
                slope = (values[row, column] - values[r, c]) / max(math.hypot(r - row, c - column), 1.0)
                if slope > steepest:
                    steepest, best = slope, (r, c)
        if steepest == 0:
            return count + 1
        row, column = best
    return len(trail)


@kernel
def _pull_taut(free: np.ndarray, trail: np.ndarray) -> int:
    """Keep, at the front of `trail`, only the cells that a straight line cannot skip."""
    count = 1
    for i in range(1, len(trail)):
        if i == len(trail) - 1 or not _in_sight(free, trail[count - 1], trail[i + 1]):
            trail[count] = trail[i]
            count += 1
    return count


@kernel
def _in_sight(free: np.ndarray, first: int, last: int) -> bool:
    row, column = divmod(first, free.shape[1])
    rows, columns = last // free.shape[1] - row, last % free.shape[1] - column
    steps = max(abs(rows), abs(columns))
    for step in range(1, steps):
        if not free[round(row + rows * step / steps), round(column + columns * step / steps)]:
            return False
    return True
