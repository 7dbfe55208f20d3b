"""SDF for our robots and worlds. The fixed obstacles are one mesh, since every shape slows each physics step."""

import functools
import math
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from bodqn_nav.robot import BURGER, WAFFLE_PI, Robot
from bodqn_tuner.sim.gazebo import server
from bodqn_tuner.sim.scene import split
from bodqn_tuner.worlds.world import World

NEAREST = 0.02
"""The lidar's least range. Blind zones are left to the lidar models, as in the built-in simulator."""
BOTTOM, TOP = 0.02, 0.4
"""Of the walls. They stand clear of the ground, against which they would be tested at every step."""
ROUNDNESS = 0.001
"""Metres by which a cylinder's polygon may depart from it."""
MESH_FACES = 2000
"""A larger world gets several meshes, so that those out of range are not drawn."""

_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


class Build(NamedTuple):
    wheel_radius: float
    track: float
    mass: float


BUILDS = {BURGER.name: Build(0.033, 0.160, 1.0), WAFFLE_PI.name: Build(0.033, 0.287, 1.8)}


class Lidar(NamedTuple):
    rays: int
    centre: float
    span: float
    """Radians from the first ray to the last."""
    reach: float


def build_of(robot: Robot) -> Build:
    """A robot of the user's own gets a Burger's proportions."""
    size = robot.radius / BURGER.radius
    return BUILDS.get(robot.name, Build(0.033, 0.160 * size, size**2))


@functools.cache
def macros(gui: bool) -> Any:
    """Return the macros of models.sdf."""
    source = resources.files(__package__).joinpath("models.sdf").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return template.make_module({"server": server, "gui": gui, "nearest": NEAREST})


def write_meshes(world: World, folder: Path) -> list[Path]:
    """Write the fixed obstacles as binary STL files."""
    paths = []
    faces = np.concatenate([world.faces(), *(_polygon(*cylinder) for cylinder in world.cylinders)])
    for number, (part, _) in enumerate(split(faces, np.empty((0, 3)), MESH_FACES)):
        starts, ends = part[:, :2], part[:, 2:]
        triangles = np.zeros((len(part), 2), _TRIANGLE)
        along = (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True)
        triangles["normal"][..., :2] = (along[:, ::-1] * (-1, 1))[:, None]
        # Anticlockwise as seen from the free side, which is on the left.
        triangles["corners"][..., :2] = np.stack([starts, starts, ends, starts, ends, ends], 1).reshape(-1, 2, 3, 2)
        triangles["corners"][..., 2] = ((BOTTOM, TOP, TOP), (BOTTOM, TOP, BOTTOM))
        paths.append(folder / f"part_{number}.stl")
        paths[-1].write_bytes(bytes(80) + triangles.size.to_bytes(4, "little") + triangles.tobytes())
    return paths


def _polygon(x: float, y: float, radius: float) -> np.ndarray:
    """Return faces whose corners lie as far outside the circle as their middles lie inside it."""
    sides = max(math.ceil(math.pi / 2 * math.sqrt(radius / ROUNDNESS)), 8)
    outer, angles = 2 * radius / (1 + math.cos(math.pi / sides)), np.linspace(0, -math.tau, sides + 1)
    corners = np.column_stack([x + outer * np.cos(angles), y + outer * np.sin(angles)])
    return np.hstack([corners[:-1], corners[1:]])
