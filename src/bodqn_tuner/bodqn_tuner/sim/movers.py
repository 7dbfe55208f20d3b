"""Moving obstacles."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bodqn_nav.jit import Record, kernel
from bodqn_tuner.sim.scene import Scene, distance_to_obstacles
from bodqn_tuner.worlds.world import World

MOVER = np.dtype(
    [(name, "f8") for name in ("x", "y", "vx", "vy", "speed", "radius")]
    + [("free", "f8")]  # how far it can go before a fixed obstacle needs another look
    + [(name, "i8") for name in ("first_corner", "corners", "next_corner")]  # of its route, if it has one
)
COURTESY = 0.02
"""The gap, in metres, at which a mover turns away from a robot that could not have avoided it."""
STANDING = 0.01
"""The speed, in m/s, under which a robot stands still."""


class Crowd(NamedTuple):
    """The movers of many worlds at time zero."""

    movers: np.ndarray
    """Shape (worlds, most movers in one)."""
    counts: np.ndarray
    corners: np.ndarray
    """The (x, y) of all routes, end to end."""


def pack_movers(worlds: Sequence[World]) -> Crowd:
    counts = np.array([len(world.movers) for world in worlds])
    movers = np.zeros((len(worlds), counts.max()), MOVER)
    corners: list[tuple[float, float]] = []
    for row, world in zip(movers, worlds, strict=True):
        for i, m in enumerate(world.movers):
            velocity = m.speed * math.cos(m.heading), m.speed * math.sin(m.heading)
            row[i] = (m.x, m.y, *velocity, m.speed, m.radius, 0.0, len(corners), len(m.route), 0)
            corners += m.route
    return Crowd(movers, counts, np.array(corners, float).reshape(-1, 2))


@kernel
def follow_route(mover: Record, seconds: float, corners: np.ndarray) -> None:
    travel = mover.speed * seconds
    for _ in range(mover.corners + 1):
        corner = corners[mover.first_corner + mover.next_corner]
        dx, dy = corner[0] - mover.x, corner[1] - mover.y
        gap = math.sqrt(dx * dx + dy * dy)
        if gap > travel:
            mover.x += dx * travel / gap
            mover.y += dy * travel / gap
            return
        mover.x, mover.y, travel = corner[0], corner[1], travel - gap
        mover.next_corner = (mover.next_corner + 1) % mover.corners


@kernel
def roam(mover: Record, seconds: float, scene: Scene, body: Record, radius: float, speed: float) -> None:
    """Advance a mover in the world of a robot that has this radius and speed."""
    travel = mover.speed * seconds
    dx, dy = mover.x - body.x, mover.y - body.y
    if dx * dx + dy * dy < (radius + mover.radius + COURTESY + travel) ** 2:
        behind = dx * math.cos(body.yaw) + dy * math.sin(body.yaw) < 0
        if behind or abs(speed) < STANDING:
            _rebound(mover, dx, dy)
    if mover.free < travel:
        reach = mover.radius + 1.0
        here = distance_to_obstacles(scene, body.world, mover.x, mover.y, reach)
        mover.free = here - mover.radius
        if mover.free < travel:
            nudge = 1e-3  # the slope of the distance is the obstacle's normal
            slope_x = distance_to_obstacles(scene, body.world, mover.x + nudge, mover.y, reach) - here
            slope_y = distance_to_obstacles(scene, body.world, mover.x, mover.y + nudge, reach) - here
            if _rebound(mover, slope_x, slope_y):
                return  # Pausing for this instant keeps it from rebounding into the robot unchecked.
    mover.x += mover.vx * seconds
    mover.y += mover.vy * seconds
    mover.free -= travel


@kernel
def _rebound(mover: Record, normal_x: float, normal_y: float) -> bool:
    """Mirror a velocity that runs against the normal, and return whether it did."""
    approach = mover.vx * normal_x + mover.vy * normal_y
    if approach >= 0:
        return False
    share = 2 * approach / (normal_x * normal_x + normal_y * normal_y)
    mover.vx -= share * normal_x
    mover.vy -= share * normal_y
    return True
