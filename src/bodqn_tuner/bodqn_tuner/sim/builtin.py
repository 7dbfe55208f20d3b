"""The built-in simulator. Its kernels handle one robot each; `_step_all` is the only loop over robots."""

import math

import numpy as np

from bodqn_nav.jit import Record, finite_kernel, kernel
from bodqn_tuner.sim.common import (
    Chassis,
    Simulator,
    clearance_of,
    command_in_force,
    end_period,
    measure,
    move_movers,
    place,
    roll,
)
from bodqn_tuner.sim.interface import PLACE, REST
from bodqn_tuner.sim.movers import Crowd
from bodqn_tuner.sim.scene import Rays, Scene, cast, cast_disc

MAX_SUBSTEP = 0.1
CONTACT_RESOLUTION = 1e-3
"""Metres of travel between two looks at the clearance, when it is nearly zero."""


class BuiltinSimulator(Simulator):
    """A differential drive with lag and acceleration limits, and a ray-cast lidar."""

    def aim(self, angles: np.ndarray, reach: float) -> None:
        cos, sin = np.cos(angles, dtype=np.float32), np.sin(angles, dtype=np.float32)
        self.rays = Rays(cos, sin, float(reach), float(reach) if cos.min() < 0 else 0.0)
        self.ranges = np.empty((len(self.bodies), len(angles)), np.float32)

    def step(self) -> None:
        _step_all(self.bodies, self.wheels, self.movers, self.ranges, self.scene, self.crowd, self.chassis, self.rays)


@kernel
def _step_all(
    bodies: np.ndarray,
    wheels: np.ndarray,
    movers: np.ndarray,
    ranges: np.ndarray,
    scene: Scene,
    crowd: Crowd,
    chassis: Chassis,
    rays: Rays,
) -> None:
    for i in range(len(bodies)):
        step_robot(bodies[i], wheels[i], movers[i], ranges[i], scene, crowd, chassis, rays)


@kernel
def step_robot(
    body: Record,
    wheels: Record,
    movers: np.ndarray,
    ranges: np.ndarray,
    scene: Scene,
    crowd: Crowd,
    chassis: Chassis,
    rays: Rays,
) -> None:
    if body.order == REST:
        return
    own_movers = movers[: crowd.counts[body.world]]
    if body.order == PLACE:
        place(body, wheels, own_movers, crowd.movers[body.world], scene, chassis)
    else:
        _advance(body, wheels, own_movers, crowd.corners, scene, chassis)
    _scan(body, own_movers, scene, chassis, rays, ranges)


@kernel
def _advance(
    body: Record, wheels: Record, movers: np.ndarray, corners: np.ndarray, scene: Scene, chassis: Chassis
) -> None:
    """Drive for one period, or until contact.

    No substep can close more than the clearance that is known to be left, so nothing is ever jumped over.
    """
    mover_speed = 0.0
    for mover in movers:
        mover_speed = max(mover_speed, mover.speed)
    start, elapsed = (body.x, body.y, body.yaw), 0.0
    while elapsed < body.period and body.clearance > 0:
        v, w, until = command_in_force(body, wheels, elapsed)
        closing = max(abs(v), abs(wheels.v)) + mover_speed + 1e-9
        end = min(until, elapsed + MAX_SUBSTEP, elapsed + max(body.clearance, CONTACT_RESOLUTION) / closing)
        seconds, elapsed = end - elapsed, end
        body.driven += abs(roll(body, wheels, (v, w), seconds, chassis)[0])
        move_movers(movers, seconds, corners, scene, body, chassis.radius, wheels.v)
        body.clearance -= closing * seconds
        if body.clearance < CONTACT_RESOLUTION or elapsed >= body.period:
            body.clearance = clearance_of(body, movers, scene, chassis)
    end_period(body, wheels, start, elapsed, chassis)


@finite_kernel
def _scan(body: Record, movers: np.ndarray, scene: Scene, chassis: Chassis, rays: Rays, ranges: np.ndarray) -> None:
    cos, sin = math.cos(body.yaw), math.sin(body.yaw)
    x = body.x + cos * chassis.lidar_x - sin * chassis.lidar_y
    y = body.y + sin * chassis.lidar_x + cos * chassis.lidar_y
    nothing = np.float32(1 / rays.reach)
    for i in range(len(ranges)):  # `ranges` holds reciprocals until they are measured
        ranges[i] = nothing
    cast(scene, body.world, (x, y, body.yaw), rays, ranges)
    for mover in movers:
        dx, dy = mover.x - x, mover.y - y
        cast_disc(cos * dx + sin * dy, cos * dy - sin * dx, mover.radius, rays, ranges)
    measure(body, rays.reach, ranges, chassis)
