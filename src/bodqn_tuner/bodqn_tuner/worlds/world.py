"""A world as plain shapes, which any simulator can build."""

from dataclasses import dataclass, field

import numpy as np

from bodqn_nav.geometry import Point

WALL_THICKNESS = 0.1
MAX_SIDE = 250.0


@dataclass(frozen=True)
class Mover:
    """A disc that rebounds from obstacles, and turns away from a robot that could not have avoided it."""

    x: float
    y: float
    heading: float
    speed: float
    radius: float
    route: tuple[Point, ...] = ()
    """A loop, from (x, y) on, that it follows instead, heeding nothing."""


@dataclass(frozen=True, eq=False)
class World:
    """Obstacles in metres and radians."""

    bounds: tuple[float, float, float, float]
    """(left, bottom, right, top) of where the robot can be."""
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 5)))
    """Rows of (x, y, yaw, length, width)."""
    cylinders: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """Rows of (x, y, radius)."""
    movers: tuple[Mover, ...] = ()
    range_noise: float = 0.01
    """Standard deviation of the lidar's ranges."""
    floor: np.ndarray | None = None
    """For a map, which cells are free. Cell (row, column) has its corner at (column, row) * resolution."""
    resolution: float = 1.0

    def box_corners(self) -> np.ndarray:
        """Return shape (boxes, 4, 2), clockwise."""
        x, y, yaw, length, width = self.boxes.T[:, :, None]
        along, across = length / 2 * (1, 1, -1, -1), width / 2 * (1, -1, -1, 1)
        cos, sin = np.cos(yaw), np.sin(yaw)
        return np.stack([x + cos * along - sin * across, y + sin * along + cos * across], axis=-1)

    def faces(self) -> np.ndarray:
        """Return the flat surfaces as rows of (ax, ay, bx, by), with free space on the left of a to b."""
        corners = self.box_corners()
        sides = np.concatenate([corners, corners[:, (1, 2, 3, 0)]], axis=-1).reshape(-1, 4)
        return np.concatenate([sides, self.floor_edges()])

    def floor_edges(self) -> np.ndarray:
        """Return the faces that bound `floor`, with neighbours in a line merged."""
        if self.floor is None:
            return np.empty((0, 4))
        free = np.pad(self.floor, 1)
        bottoms, tops = _runs(free[1:] & ~free[:-1]), _runs(free[:-1] & ~free[1:])
        lefts, rights = _runs(free.T[1:] & ~free.T[:-1]), _runs(free.T[:-1] & ~free.T[1:])
        edges = [bottoms[:, (1, 0, 2, 0)], tops[:, (2, 0, 1, 0)], lefts[:, (0, 2, 0, 1)], rights[:, (0, 1, 0, 2)]]
        return np.concatenate(edges) * self.resolution


def _runs(marked: np.ndarray) -> np.ndarray:
    """Return (row, first, end) for each run of true values, not counting the padding of the first column."""
    rows, columns = np.nonzero(np.diff(marked, axis=1))
    return np.column_stack([rows[::2], columns[::2], columns[1::2]])


def wall(start: Point, end: Point, thickness: float = WALL_THICKNESS) -> tuple[float, ...]:
    """Return the box of a wall between two points."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    return start[0] + dx / 2, start[1] + dy / 2, np.arctan2(dy, dx), np.hypot(dx, dy), thickness


def enclosure(left: float, bottom: float, right: float, top: float) -> list[tuple[float, ...]]:
    """Return four walls whose inner faces bound a rectangle."""
    full, half = WALL_THICKNESS, WALL_THICKNESS / 2
    return [wall((left - full, y), (right + full, y)) for y in (bottom - half, top + half)] + [
        wall((x, bottom - full), (x, top + full)) for x in (left - half, right + half)
    ]
