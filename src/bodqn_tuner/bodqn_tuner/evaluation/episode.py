"""One episode: a `Navigator` drives a simulated robot from full scans and noisy odometry."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bodqn_nav.geometry import path_length
from bodqn_nav.navigator import Navigator
from bodqn_nav.status import OVERRIDES, Status
from bodqn_tuner.evaluation.lidars import Lidar
from bodqn_tuner.sim.builtin import BuiltinSimulator
from bodqn_tuner.sim.common import Simulator
from bodqn_tuner.sim.interface import DRIVE, order_start
from bodqn_tuner.sim.task import RUNNING, TIMEOUT, outcome_of, time_limit
from bodqn_tuner.worlds.courses import Course


class Episode(NamedTuple):
    outcome: int
    status: Status
    """The navigator's last."""
    seconds: float
    driven: float
    overrides: int
    """Steps in which the shield or the guide, and not the policy, chose the motion."""
    poses: np.ndarray
    """The true (x, y, yaw) at each step."""
    movers: np.ndarray
    """Their (x, y) at each step, shape (steps, movers, 2)."""
    shortest_path: np.ndarray


def drive_episode(
    navigator: Navigator,
    course: Course,
    lidar: Lidar,
    rng: Generator,
    limit: float | None = None,
    engine: type[Simulator] = BuiltinSimulator,
) -> Episode:
    """Drive a course with a navigator that has no goal or map yet. One that stops for good has timed out."""
    robot, shortest_path = navigator.robot, course.shortest_path()
    limit = limit or time_limit(path_length(shortest_path), robot.speed)
    simulator = engine([course.world], robot, 1, lidar.angles(rng) + robot.lidar_yaw, lidar.limits[1])
    body = simulator.bodies[0]
    order_start(body, 0, course.starts[0], course.world.range_noise)
    body["rng"], body["period"] = rng.integers(2**63), 1 / lidar.rate
    navigator.set_goal(*course.goal)

    poses, movers, overrides, status = [], [], 0, Status.IDLE
    while True:
        simulator.step()
        poses.append((body["x"], body["y"], body["yaw"]))
        movers.append(simulator.movers[0].copy())
        outcome = outcome_of(body, course.goal, course.goal_radius, limit)
        if outcome != RUNNING or navigator.goal is None:
            break
        odometry = (body["odometry_x"], body["odometry_y"], body["odometry_yaw"])
        command = navigator.step(lidar.report(simulator.ranges[0], rng), odometry, body["time"])
        body["order"], body["command_v"], body["command_w"], status = DRIVE, *command
        overrides += status in OVERRIDES
        if lidar.rays[0] != lidar.rays[1]:
            simulator.aim(lidar.angles(rng) + robot.lidar_yaw, lidar.limits[1])

    track = np.frombuffer(b"".join(movers), simulator.movers.dtype).reshape(len(poses), -1)
    return Episode(
        TIMEOUT if outcome == RUNNING else outcome,
        status,
        float(body["time"]),
        float(body["driven"]),
        overrides,
        np.array(poses, np.float32),
        np.stack([track["x"], track["y"]], axis=-1).astype(np.float32),
        shortest_path,
    )
