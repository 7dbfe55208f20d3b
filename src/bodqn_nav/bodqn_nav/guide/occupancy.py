"""A map of fixed size around the robot, built from its scans."""

import math
from typing import NamedTuple

import numpy as np

from bodqn_nav.geometry import Point, Pose
from bodqn_nav.jit import kernel
from bodqn_nav.perception import View
from bodqn_nav.robot import Robot
from bodqn_nav.scan import Sweep

SIZE = 1000
"""Cells along each side. A cell is a third of the robot's radius, so a Burger's map is 41 m wide.
At 1024, the cells of a column would crowd each other out of the CPU's cache."""
BORDER = 16
MAPPING_CELLS = 150
"""How far returns are mapped: 6 m for a Burger."""
CLEARING_RANGE = 3.0
"""Metres along which a ray with no return counts as having seen free space."""
CLEARING_ANGLE = math.radians(2)
"""Between the rays that clear cells. They take turns from scan to scan."""
NEAR_CELLS = 36
"""Range noise grows with distance, so returns from farther than this would close doors that are open."""

# Evidence for an obstacle. Zero is a cell that has not been seen, and FAINT or more is an obstacle.
# Only near returns raise it to SOLID.
FREE, FAINT, SOLID, CERTAIN = 1, 3, 6, 9
NEAR_HIT, FAR_HIT, MISS = 3, 2, -1

RINGS = (2.9, 3.7, 4.5, 5.4, 6.4, 7.5, 8.6)
"""Radii in cells. The robot cannot be where an obstacle lies within the first; the others cost ever less."""
FAINT_SHRINKAGE = 1.4
"""The rings about a faint obstacle are smaller by this many cells."""
_REACH = int(RINGS[-1])


def _stamp(shrinkage: float) -> np.ndarray:
    distances = np.hypot(*np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1]) + shrinkage
    return np.sum([(distances < radius).astype(np.int64) << 8 * ring for ring, radius in enumerate(RINGS)], axis=0)


_STAMPS = np.array([_stamp(math.inf), _stamp(FAINT_SHRINKAGE), _stamp(0.0)])
"""By `_grade`."""


class Layers(NamedTuple):
    evidence: np.ndarray
    crowding: np.ndarray
    """Byte k counts the obstacles within RINGS[k]. Unlike a distance map, counts can be undone in place."""
    touched: np.ndarray
    """The number of the last scan that changed the cell, negated if that was a hit."""


class OccupancyMap:
    def __init__(self, robot: Robot) -> None:
        self.cell = robot.radius / 3
        self.layers = Layers(*(np.zeros((SIZE, SIZE), kind) for kind in (np.int8, np.int64, np.int32)))
        self.origin: Point | None = None
        """The odometry position of the corner of cell (0, 0)."""
        self._scans = 0
        # These two are seldom needed, and must not wait for the compiler in the middle of a drive.
        _recount(self.layers)
        _crowd(self.layers.crowding, BORDER, BORDER, FREE, FREE)

    def to_cells(self, x: float, y: float) -> Point:
        assert self.origin
        return (x - self.origin[0]) / self.cell, (y - self.origin[1]) / self.cell

    def to_metres(self, column: float, row: float) -> Point:
        assert self.origin
        return self.origin[0] + column * self.cell, self.origin[1] + row * self.cell

    def clear(self) -> None:
        if self.origin:
            self.layers.evidence.fill(0)
            self.layers.crowding.fill(0)
        self.origin = None

    def update(self, view: View) -> bool:
        """Add a view, and return whether the map had to move to keep the robot away from its edge."""
        moved = self._follow(*view.pose[:2])
        self._scans = self._scans % (2**31 - 1) + 1
        pose = (*self.to_cells(*view.pose[:2]), view.pose[2])
        _mark(self.layers, view.xs, view.ys, pose, self.cell, self._scans)
        _clear(self.layers, view.sweep, pose, self.cell, self._scans)
        return moved

    def block(self, x: float, y: float) -> None:
        """Put an obstacle where the robot could not pass, though the lidar shows none. No ray clears it."""
        column, row = self.to_cells(x, y)
        _crowd(self.layers.crowding, int(row), int(column), FREE, SOLID)

    def _follow(self, x: float, y: float) -> bool:
        if self.origin is None:
            self.origin = (x - SIZE / 2 * self.cell, y - SIZE / 2 * self.cell)
            return True
        columns, rows = (round(value - SIZE / 2) for value in self.to_cells(x, y))
        if max(abs(columns), abs(rows)) < SIZE / 2 - BORDER - 1.5 * MAPPING_CELLS:
            return False
        kept = np.zeros_like(self.layers.evidence)
        low, high = BORDER, SIZE - BORDER
        source = [slice(max(low, low + shift), max(min(high, high + shift), 0)) for shift in (rows, columns)]
        target = [slice(max(low, low - shift), max(min(high, high - shift), 0)) for shift in (rows, columns)]
        kept[tuple(target)] = self.layers.evidence[tuple(source)]
        self.layers.evidence[:] = kept
        self.layers.crowding.fill(0)
        _recount(self.layers)
        self.origin = self.to_metres(columns, rows)
        return True


@kernel
def ring_of(crowding: int) -> int:
    """Return the index of the smallest ring that holds an obstacle, or len(RINGS)."""
    if crowding:
        for ring in range(len(RINGS)):
            if (crowding >> 8 * ring) & 255:
                return ring
    return len(RINGS)


@kernel
def _grade(evidence: int) -> int:
    return int(evidence >= FAINT) + int(evidence >= SOLID)


@kernel
def _crowd(crowding: np.ndarray, row: int, column: int, before: int, after: int) -> None:
    """Update the counts about a cell whose evidence has changed."""
    if _grade(before) != _grade(after):
        old, new = _STAMPS[_grade(before)], _STAMPS[_grade(after)]
        for r in range(2 * _REACH + 1):
            line = crowding[row - _REACH + r, column - _REACH :]
            for c in range(2 * _REACH + 1):
                line[c] += new[r, c] - old[r, c]


@kernel
def _recount(layers: Layers) -> None:
    for row in range(SIZE):
        for column in range(SIZE):
            if layers.evidence[row, column] >= FAINT:
                _crowd(layers.crowding, row, column, FREE, layers.evidence[row, column])


@kernel
def _weigh(layers: Layers, row: int, column: int, change: int) -> None:
    before = layers.evidence[row, column]
    highest = SOLID - 1 if change == FAR_HIT and before < SOLID else CERTAIN
    after = min(max(max(before, FREE) + change, FREE), highest)
    layers.evidence[row, column] = after
    _crowd(layers.crowding, row, column, before, after)


@kernel
def _mark(layers: Layers, xs: np.ndarray, ys: np.ndarray, pose: Pose, cell: float, scan: int) -> None:
    cos, sin = math.cos(pose[2]) / cell, math.sin(pose[2]) / cell
    for i in range(len(xs)):
        dx, dy = cos * xs[i] - sin * ys[i], sin * xs[i] + cos * ys[i]
        row, column = int(pose[1] + dy), int(pose[0] + dx)
        if dx * dx + dy * dy < MAPPING_CELLS**2 and layers.touched[row, column] != -scan:
            layers.touched[row, column] = -scan
            _weigh(layers, row, column, NEAR_HIT if dx * dx + dy * dy < NEAR_CELLS**2 else FAR_HIT)


@kernel
def _clear(layers: Layers, sweep: Sweep, pose: Pose, cell: float, scan: int) -> None:
    """Count a miss, once per scan, in each cell that a ray crosses before it comes to a hit."""
    cos, sin = math.cos(pose[2]) / cell, math.sin(pose[2]) / cell
    x, y = pose[0] + cos * sweep.x - sin * sweep.y, pose[1] + sin * sweep.x + cos * sweep.y
    rays, stride = len(sweep.ranges), max(round(CLEARING_ANGLE / abs(sweep.step)), 1)
    for ray in range(scan % stride, rays, stride):
        distance = sweep.ranges[ray]
        if distance == np.inf:
            # One silent ray among returns is a dropout. Only a run of them is open space.
            for other in range(max(ray - 2, 0), min(ray + 3, rays)):
                distance = min(distance, sweep.ranges[other])
            distance = min(CLEARING_RANGE, sweep.reach) if distance == np.inf else 0.0
        angle = pose[2] + sweep.first + ray * sweep.step
        dx, dy = math.cos(angle), math.sin(angle)
        for step in range(int(min(distance / cell, MAPPING_CELLS))):
            row, column = int(y + step * dy), int(x + step * dx)
            if layers.evidence[row, column] == FREE or layers.touched[row, column] == scan:
                continue
            if layers.touched[row, column] == -scan:
                break
            layers.touched[row, column] = scan
            _weigh(layers, row, column, MISS)
