"""Places: where episodes are drawn. Each is a generated task or one fixed world."""

import functools
import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

from numpy.random import Generator

from bodqn_nav.errors import InputError
from bodqn_nav.geometry import Point, Pose
from bodqn_tuner.worlds.files import read_world
from bodqn_tuner.worlds.maps import image_of, read_map
from bodqn_tuner.worlds.tasks import generate
from bodqn_tuner.worlds.world import World

TASK_PATHS = (2.0, 9.0)
MAP_PATHS = (3.0, 15.0)


@dataclass(frozen=True)
class Place:
    name: str
    world: World | None = None
    """None for a task, whose every course has a world of its own."""
    path_lengths: tuple[float, float] = TASK_PATHS
    """Bounds on the shortest path in metres, unless both ends are given."""
    start: Pose | None = None
    goal: Point | None = None

    def draw_world(self, rng: Generator, scale: float) -> World:
        return self.world or generate(self.name, rng, scale)

    def digest(self) -> str:
        """Return a hash of a fixed world, by which a resumed run notices that its file was edited."""
        assert self.world
        shapes = self.world.faces().tobytes() + self.world.cylinders.tobytes()
        rest = repr((self.world.movers, self.world.range_noise, self.start, self.goal))
        return hashlib.sha256(shapes + rest.encode()).hexdigest()[:16]


def map_place(path: Path) -> Place:
    modified = tuple(file.stat().st_mtime_ns for file in (path, image_of(path.resolve())) if file.is_file())
    return _load(path.resolve(), modified, is_map=True)


def world_place(path: Path) -> Place:
    return _load(path.resolve(), path.stat().st_mtime_ns, is_map=False)


@functools.lru_cache(maxsize=2)
def _load(path: Path, _modified: object, is_map: bool) -> Place:
    if is_map:
        world, start, goal, (shortest, longest) = read_map(path).world(), None, None, MAP_PATHS
    else:
        file = read_world(path)
        world, start, goal, (shortest, longest) = file.world(), file.start, file.goal, TASK_PATHS
    half_diagonal = math.dist(world.bounds[:2], world.bounds[2:]) / 2
    if half_diagonal < 0.5:
        raise InputError(f"{path}: the free space is less than 1 m across")
    return Place(path.name, world, (min(shortest, half_diagonal / 1.5), longest), start, goal)
