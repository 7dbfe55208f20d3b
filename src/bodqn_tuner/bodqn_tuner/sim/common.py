"""What both simulators share: the motors, the movers' round, and the noise of the odometry and the lidar."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bodqn_nav.geometry import drive, to_local
from bodqn_nav.jit import Record, finite_kernel, kernel
from bodqn_nav.robot import Robot
from bodqn_tuner.sim.interface import BODY
from bodqn_tuner.sim.movers import MOVER, Crowd, follow_route, pack_movers, roam
from bodqn_tuner.sim.rng import NORMALS, UNIFORMS, run
from bodqn_tuner.sim.scene import Scene, distance_to_obstacles, pack
from bodqn_tuner.worlds.world import World

CLEARANCE_REACH = 1.0

# The velocity, and the commands of one and two periods ago, which the lag may still be playing out.
WHEELS = np.dtype([(name, "f8") for name in ("v", "w", "last_v", "last_w", "older_v", "older_w")])


class Chassis(NamedTuple):
    radius: float
    acceleration: float
    angular_acceleration: float
    lidar_x: float
    lidar_y: float
    normals: np.ndarray
    uniforms: np.ndarray
    """The tables of its sensors' noise. As globals, they would not fit a GPU's constant memory."""


@functools.lru_cache(maxsize=3)
def _packed(worlds: tuple[World, ...]) -> tuple[Scene, Crowd]:
    """The trials of a study share their worlds."""
    return pack(worlds), pack_movers(worlds)


class Simulator(ABC):
    """Robots that each live in their own copy of a world and do not meet."""

    ranges: np.ndarray
    """The last scans, shape (robots, rays), in metres from the lidar. No return reads the lidar's reach."""

    def __init__(self, worlds: Sequence[World], robot: Robot, count: int, angles: np.ndarray, reach: float) -> None:
        self.worlds, self.robot = worlds, robot
        self.bodies = np.zeros(count, BODY)
        self.wheels = np.zeros(count, WHEELS)
        self.scene, self.crowd = _packed(tuple(worlds))
        self.movers = np.zeros((count, self.crowd.movers.shape[1]), MOVER)
        self.chassis = Chassis(
            **{name: float(getattr(robot, name)) for name in Chassis._fields[:-2]}, normals=NORMALS, uniforms=UNIFORMS
        )
        self.aim(angles, reach)

    @abstractmethod
    def aim(self, angles: np.ndarray, reach: float) -> None:
        """Point the rays of the next scans, evenly spaced, in radians from the robot's heading."""

    @abstractmethod
    def step(self) -> None:
        """Carry out each robot's order, then scan."""

    def arrays(self) -> dict[str, np.ndarray]:
        return {"bodies": self.bodies, "wheels": self.wheels, "movers": self.movers}


@kernel
def place(
    body: Record, wheels: Record, movers: np.ndarray, first_movers: np.ndarray, scene: Scene, chassis: Chassis
) -> None:
    for i in range(len(movers)):
        movers[i] = first_movers[i]
    wheels.v = wheels.w = wheels.last_v = wheels.last_w = wheels.older_v = wheels.older_w = 0.0
    body.odometry_x, body.odometry_y, body.odometry_yaw = body.x, body.y, body.yaw
    body.time = body.driven = 0.0
    body.clearance = clearance_of(body, movers, scene, chassis)


@kernel
def clearance_of(body: Record, movers: np.ndarray, scene: Scene, chassis: Chassis) -> float:
    nearest = distance_to_obstacles(scene, body.world, body.x, body.y, chassis.radius + CLEARANCE_REACH)
    for mover in movers:
        nearest = min(nearest, math.sqrt((mover.x - body.x) ** 2 + (mover.y - body.y) ** 2) - mover.radius)
    return nearest - chassis.radius


@kernel
def command_in_force(body: Record, wheels: Record, elapsed: float) -> tuple[float, float, float]:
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
def _update_odometry(body: Record, start: tuple[float, float, float], chassis: Chassis) -> None:
    dx, dy, turn = body.x - start[0], body.y - start[1], body.yaw - start[2]
    distance, noise = math.sqrt(dx * dx + dy * dy), chassis.normals[run(body, 2)]
    stretch = 1 + body.odometry_noise * noise[0] / math.sqrt(max(distance, 1e-9))
    dx, dy = to_local(dx, dy, (0.0, 0.0, start[2] - body.odometry_yaw))
    body.odometry_x += stretch * dx
    body.odometry_y += stretch * dy
    body.odometry_yaw += turn + body.odometry_noise * noise[1] * math.sqrt(distance + abs(turn))


@kernel
def roll(
    body: Record, wheels: Record, command: tuple[float, float], seconds: float, chassis: Chassis
) -> tuple[float, float]:
    """Move the robot as wheels that never slip would, and return the distance and the turn."""
    wheels.v, distance = _ramp(wheels.v, command[0], chassis.acceleration, seconds)
    wheels.w, turn = _ramp(wheels.w, command[1], chassis.angular_acceleration, seconds)
    body.x, body.y, body.yaw = drive((body.x, body.y, body.yaw), distance, turn)
    return distance, turn


@kernel
def move_movers(
    movers: np.ndarray, seconds: float, corners: np.ndarray, scene: Scene, body: Record, radius: float, speed: float
) -> None:
    for mover in movers:
        if mover.corners:
            follow_route(mover, seconds, corners)
        else:
            roam(mover, seconds, scene, body, radius, speed)


@kernel
def end_period(
    body: Record, wheels: Record, start: tuple[float, float, float], seconds: float, chassis: Chassis
) -> None:
    body.time += seconds
    wheels.older_v, wheels.older_w = wheels.last_v, wheels.last_w
    wheels.last_v, wheels.last_w = body.command_v, body.command_w
    _update_odometry(body, start, chassis)


@finite_kernel
def measure(body: Record, farthest: float, ranges: np.ndarray, chassis: Chassis) -> None:
    """Turn true reciprocal ranges into measured ranges, in place."""
    reach, nothing = np.float32(farthest), np.float32(1 / farthest)
    noise, luck = chassis.normals[run(body, len(ranges))], chassis.uniforms[run(body, len(ranges))]
    deviation, dropout = np.float32(body.range_noise), np.float32(body.dropout)
    for i in range(len(ranges)):
        measured = np.fmin(np.fmax(np.float32(1) / ranges[i] + deviation * noise[i], np.float32(0)), reach)
        ranges[i] = measured if (ranges[i] > nothing) & (luck[i] >= dropout) else reach
