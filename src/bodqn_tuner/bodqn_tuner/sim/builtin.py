"""The built-in simulator. Its kernels handle one robot each; `_step_all` is the only loop over robots."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bodqn_nav.geometry import drive, to_local
from bodqn_nav.jit import Record, finite_kernel, kernel
from bodqn_nav.robot import Robot
from bodqn_tuner.sim.interface import BODY, PLACE, REST
from bodqn_tuner.sim.movers import MOVER, Crowd, follow_route, pack_movers, roam
from bodqn_tuner.sim.rng import NORMALS, UNIFORMS, run
from bodqn_tuner.sim.scene import Rays, Scene, cast, cast_disc, distance_to_obstacles, pack
from bodqn_tuner.worlds.world import World

MAX_SUBSTEP = 0.1
CONTACT_RESOLUTION = 1e-3
"""Metres of travel between two looks at the clearance, when it is nearly zero."""
CLEARANCE_REACH = 1.0

# The velocity, and the commands of one and two periods ago, which the lag may still be playing out.
WHEELS = np.dtype([(name, "f8") for name in ("v", "w", "last_v", "last_w", "older_v", "older_w")])


class _Chassis(NamedTuple):
    radius: float
    acceleration: float
    angular_acceleration: float
    lidar_x: float
    lidar_y: float


class BuiltinSimulator:
    """A differential drive with lag and acceleration limits, and a ray-cast lidar. See `Simulator`."""

    def __init__(self, worlds: Sequence[World], robot: Robot, count: int, angles: np.ndarray, reach: float) -> None:
        self.bodies = np.zeros(count, BODY)
        self.wheels = np.zeros(count, WHEELS)
        self._scene = pack(worlds)
        self._crowd = pack_movers(worlds)
        self.movers = np.zeros((count, self._crowd.movers.shape[1]), MOVER)
        self._chassis = _Chassis(*(float(getattr(robot, name)) for name in _Chassis._fields))
        self.aim(angles, reach)

    def aim(self, angles: np.ndarray, reach: float) -> None:
        """Point the rays of the next scans, in radians from the robot's heading."""
        cos, sin = np.cos(angles, dtype=np.float32), np.sin(angles, dtype=np.float32)
        self._rays = Rays(cos, sin, float(reach), float(reach) if cos.min() < 0 else 0.0)
        self.ranges = np.empty((len(self.bodies), len(angles)), np.float32)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"bodies": self.bodies, "wheels": self.wheels, "movers": self.movers}

    def step(self) -> None:
        _step_all(
            self.bodies, self.wheels, self.movers, self.ranges, self._scene, self._crowd, self._chassis, self._rays
        )


@kernel
def _step_all(
    bodies: np.ndarray,
    wheels: np.ndarray,
    movers: np.ndarray,
    ranges: np.ndarray,
    scene: Scene,
    crowd: Crowd,
    chassis: _Chassis,
    rays: Rays,
) -> None:
    for i in range(len(bodies)):
        body = bodies[i]
        if body.order == REST:
            continue
        own_movers = movers[i, : crowd.counts[body.world]]
        if body.order == PLACE:
            _place(body, wheels[i], own_movers, crowd.movers[body.world], scene, chassis)
        else:
            _advance(body, wheels[i], own_movers, crowd.corners, scene, chassis)
        _scan(body, own_movers, scene, chassis, rays, ranges[i])


@kernel
def _place(
    body: Record, wheels: Record, movers: np.ndarray, first_movers: np.ndarray, scene: Scene, chassis: _Chassis
) -> None:
    for i in range(len(movers)):
        movers[i] = first_movers[i]
    wheels.v = wheels.w = wheels.last_v = wheels.last_w = wheels.older_v = wheels.older_w = 0.0
    body.odometry_x, body.odometry_y, body.odometry_yaw = body.x, body.y, body.yaw
    body.time = body.driven = 0.0
    body.clearance = _clearance(body, movers, scene, chassis)


@kernel
def _clearance(body: Record, movers: np.ndarray, scene: Scene, chassis: _Chassis) -> float:
    nearest = distance_to_obstacles(scene, body.world, body.x, body.y, chassis.radius + CLEARANCE_REACH)
    for mover in movers:
        nearest = min(nearest, math.sqrt((mover.x - body.x) ** 2 + (mover.y - body.y) ** 2) - mover.radius)
    return nearest - chassis.radius


@kernel
def _advance(
    body: Record, wheels: Record, movers: np.ndarray, corners: np.ndarray, scene: Scene, chassis: _Chassis
) -> None:
    """Drive for one period, or until contact.

    No substep can close more than the clearance that is known to be left, so nothing is ever jumped over.
    """
    mover_speed = 0.0
    for mover in movers:
        mover_speed = max(mover_speed, mover.speed)
    start, elapsed = (body.x, body.y, body.yaw), 0.0
    while elapsed < body.period and body.clearance > 0:
        v, w, until = _command_in_force(body, wheels, elapsed)
        closing = max(abs(v), abs(wheels.v)) + mover_speed + 1e-9
        end = min(until, elapsed + MAX_SUBSTEP, elapsed + max(body.clearance, CONTACT_RESOLUTION) / closing)
        seconds, elapsed = end - elapsed, end
        wheels.v, distance = _ramp(wheels.v, v, chassis.acceleration, seconds)
        wheels.w, turn = _ramp(wheels.w, w, chassis.angular_acceleration, seconds)
        body.x, body.y, body.yaw = drive((body.x, body.y, body.yaw), distance, turn)
        body.driven += abs(distance)
        for mover in movers:
            if mover.corners:
                follow_route(mover, seconds, corners)
            else:
                roam(mover, seconds, scene, body, chassis.radius, wheels.v)
        body.clearance -= closing * seconds
        if body.clearance < CONTACT_RESOLUTION or elapsed >= body.period:
            body.clearance = _clearance(body, movers, scene, chassis)
    body.time += elapsed
    wheels.older_v, wheels.older_w = wheels.last_v, wheels.last_w
    wheels.last_v, wheels.last_w = body.command_v, body.command_w
    _update_odometry(body, start)


@kernel
def _command_in_force(body: Record, wheels: Record, elapsed: float) -> tuple[float, float, float]:
    """Return the (v, w) that the wheels are heading for, and until when in this period."""
    if elapsed >= body.lag:
        v, w, until = body.command_v, body.command_w, body.period
    elif elapsed >= body.lag - body.period:
        v, w, until = wheels.last_v, wheels.last_w, min(body.lag, body.period)
    else:
        v, w, until = wheels.older_v, wheels.older_w, min(body.lag - body.period, body.period)
    return body.linear_gain * v, body.angular_gain * w + body.veer * v, until


@kernel
def _ramp(velocity: float, target: float, acceleration: float, seconds: float) -> tuple[float, float]:
    """Return the velocity after heading for `target` at `acceleration`, and the distance covered."""
    ramping = min(abs(target - velocity) / acceleration, seconds)
    final = velocity + math.copysign(acceleration * ramping, target - velocity)
    return final, (velocity + final) / 2 * ramping + final * (seconds - ramping)


@kernel
def _update_odometry(body: Record, start: tuple[float, float, float]) -> None:
    dx, dy, turn = body.x - start[0], body.y - start[1], body.yaw - start[2]
    distance, noise = math.sqrt(dx * dx + dy * dy), NORMALS[run(body, 2)]
    stretch = 1 + body.odometry_noise * noise[0] / math.sqrt(max(distance, 1e-9))
    dx, dy = to_local(dx, dy, (0.0, 0.0, start[2] - body.odometry_yaw))
    body.odometry_x += stretch * dx
    body.odometry_y += stretch * dy
    body.odometry_yaw += turn + body.odometry_noise * noise[1] * math.sqrt(distance + abs(turn))


@finite_kernel
def _scan(body: Record, movers: np.ndarray, scene: Scene, chassis: _Chassis, rays: Rays, ranges: np.ndarray) -> None:
    cos, sin = math.cos(body.yaw), math.sin(body.yaw)
    x = body.x + cos * chassis.lidar_x - sin * chassis.lidar_y
    y = body.y + sin * chassis.lidar_x + cos * chassis.lidar_y
    reach, nothing = np.float32(rays.reach), np.float32(1 / rays.reach)
    for i in range(len(ranges)):  # `ranges` holds reciprocals until the last loop
        ranges[i] = nothing
    cast(scene, body.world, (x, y, body.yaw), rays, ranges)
    for mover in movers:
        dx, dy = mover.x - x, mover.y - y
        cast_disc(cos * dx + sin * dy, cos * dy - sin * dx, mover.radius, rays, ranges)
    noise, luck = NORMALS[run(body, len(ranges))], UNIFORMS[run(body, len(ranges))]
    deviation, dropout = np.float32(body.range_noise), np.float32(body.dropout)
    for i in range(len(ranges)):
        measured = np.fmin(np.fmax(np.float32(1) / ranges[i] + deviation * noise[i], np.float32(0)), reach)
        ranges[i] = measured if (ranges[i] > nothing) & (luck[i] >= dropout) else reach
