"""The four benchmark tasks. Each makes a 6 x 6 m world for a Burger from a random generator."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bodqn_tuner.worlds.world import WALL_THICKNESS, Mover, World, enclosure, wall

SIZE = 6.0
BOUNDS = (0.0, 0.0, SIZE, SIZE)


def simple_maze(rng: Generator) -> World:
    """A perfect maze of 4 x 4 cells, with 30% of its inner walls removed."""
    cells, pitch, cap = 4, SIZE / 4, WALL_THICKNESS / 2
    borders = [((i, j), (i + 1, j)) for i in range(cells - 1) for j in range(cells)]
    borders += [((i, j), (i, j + 1)) for i in range(cells) for j in range(cells - 1)]
    region = {(i, j): (i, j) for i in range(cells) for j in range(cells)}
    standing = []
    for index in rng.permutation(len(borders)):  # Kruskal: open each border that joins two regions
        first, second = (region[cell] for cell in borders[index])
        if first == second:
            standing.append(borders[index])
        region = {cell: first if label == second else label for cell, label in region.items()}
    walls = enclosure(*BOUNDS)
    for index in rng.permutation(len(standing))[round(0.3 * len(standing)) :]:
        (i, _), (next_i, next_j) = standing[index]
        x, y = next_i * pitch, next_j * pitch
        ends = ((x, y - cap), (x, y + pitch + cap)) if next_i > i else ((x - cap, y), (x + pitch + cap, y))
        walls.append(wall(*ends))
    return World(BOUNDS, np.array(walls))


def obstacle_course(rng: Generator) -> World:
    """Two dividing walls with two gaps of 0.5-0.7 m each, and 12 rotated boxes."""
    walls = enclosure(*BOUNDS)
    for x in (SIZE / 3, 2 * SIZE / 3):
        start = 0.0
        for low in (0.0, SIZE / 2):  # one gap in each half
            centre, width = low + rng.uniform(0.5, SIZE / 2 - 0.5), rng.uniform(0.5, 0.7)
            walls.append(wall((x, start), (x, centre - width / 2)))
            start = centre + width / 2
        walls.append(wall((x, start), (x, SIZE)))
    return World(BOUNDS, np.vstack([walls, _boxes(rng, 12)]))


def dynamic_agents(rng: Generator) -> World:
    """Six boxes, and six discs of radius 0.12 m that move at 0.05-0.18 m/s."""
    boxes, radius = _boxes(rng, 6), 0.12
    reach = np.hypot(boxes[:, 3], boxes[:, 4]) / 2 + radius
    movers: list[Mover] = []
    while len(movers) < 6:
        x, y = rng.uniform(2 * radius, SIZE - 2 * radius, 2)
        if np.all(np.hypot(boxes[:, 0] - x, boxes[:, 1] - y) > reach):
            movers.append(Mover(x, y, rng.uniform(-math.pi, math.pi), rng.uniform(0.05, 0.18), radius))
    return World(BOUNDS, np.vstack([enclosure(*BOUNDS), boxes]), movers=tuple(movers))


def cluttered_space(rng: Generator) -> World:
    """40 posts of radius 0.05-0.17 m, three dead ends of 1.0 x 0.8 m, and range noise of 0.03 m."""
    walls = enclosure(*BOUNDS)
    for x, y, yaw in rng.uniform((1, 1, -math.pi), (SIZE - 1, SIZE - 1, math.pi), (3, 3)):
        cos, sin = math.cos(yaw), math.sin(yaw)
        for along, across, length, width in (
            (0.4, 0.0, WALL_THICKNESS, 1.0 + WALL_THICKNESS),
            (0.0, 0.5, 0.8, WALL_THICKNESS),
            (0.0, -0.5, 0.8, WALL_THICKNESS),
        ):
            walls.append((x + cos * along - sin * across, y + sin * along + cos * across, yaw, length, width))
    posts = rng.uniform((0.2, 0.2, 0.05), (SIZE - 0.2, SIZE - 0.2, 0.17), (40, 3))
    return World(BOUNDS, np.array(walls), posts, range_noise=0.03)


def _boxes(rng: Generator, count: int) -> np.ndarray:
    return rng.uniform((0.4, 0.4, 0, 0.2, 0.2), (SIZE - 0.4, SIZE - 0.4, math.pi, 0.6, 0.6), (count, 5))


TASKS: dict[str, Callable[[Generator], World]] = {
    task.__name__: task for task in (simple_maze, obstacle_course, dynamic_agents, cluttered_space)
}


def generate(task: str, rng: Generator, scale: float) -> World:
    """Return a world of a task, with every length multiplied by `scale`."""
    world = TASKS[task](rng)
    return replace(
        world,
        bounds=(0.0, 0.0, SIZE * scale, SIZE * scale),
        boxes=world.boxes * (scale, scale, 1, scale, scale),
        cylinders=world.cylinders * scale,
        movers=tuple(replace(m, x=m.x * scale, y=m.y * scale, radius=m.radius * scale) for m in world.movers),
    )
