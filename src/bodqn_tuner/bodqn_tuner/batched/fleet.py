"""The robots of many trials, moved by the same functions as those of one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bodqn_nav.jit import kernel
from bodqn_tuner.batched.device import Device, Scratch
from bodqn_tuner.sim import task
from bodqn_tuner.sim.builtin import step_robot
from bodqn_tuner.sim.common import Chassis
from bodqn_tuner.sim.env import NavigationVectorEnv
from bodqn_tuner.sim.movers import Crowd
from bodqn_tuner.sim.pool import Pool
from bodqn_tuner.sim.scene import Rays, Scene

RULES = np.dtype([(name, "f8") for name in task.Rules._fields])
ROBOT_BYTES = 2000
"""More than a robot of the four tasks takes."""


class Fleet(NamedTuple):
    # Shape (trials, robots, ...).
    bodies: np.ndarray
    wheels: np.ndarray
    movers: np.ndarray
    episodes: np.ndarray
    # Shape (trials, ...).
    rules: np.ndarray
    commands: np.ndarray
    # Shared.
    scene: Scene
    crowd: Crowd
    chassis: Chassis
    rays: Rays
    pool: Pool
    directions: np.ndarray


def fleet_of(envs: Sequence[NavigationVectorEnv], device: Device) -> Fleet:
    """Return a copy of environments that differ only in their rewards and speeds."""
    first, arrays = envs[0], [env.arrays() for env in envs]
    simulator: Any = first.simulator
    parts: dict[str, Any] = {name: np.stack([each[name] for each in arrays]) for name in arrays[0]}
    parts |= {name: getattr(simulator, name) for name in ("scene", "crowd", "chassis", "rays")}
    fleet = Fleet(
        **parts,
        rules=np.array([tuple(env.rules) for env in envs], RULES),
        commands=np.stack([env.commands for env in envs]),
        pool=first.pool,
        directions=first.directions,
    )
    return device.put(fleet)


@kernel
def take_action(
    fleet: Fleet, trial: int, i: int, action: int, restart: bool, observation: np.ndarray, scratch: Scratch
) -> float:
    """Step one robot, as `NavigationVectorEnv.step` does. Write its observation, and return its reward."""
    body, episode, rules = fleet.bodies[trial, i], fleet.episodes[trial, i], fleet.rules[trial]
    ranges, points, state = scratch
    task.order(body, episode, action, fleet.commands[trial], fleet.pool, rules, restart)
    wheels, movers = fleet.wheels[trial, i], fleet.movers[trial, i]
    step_robot(body, wheels, movers, ranges, fleet.scene, fleet.crowd, fleet.chassis, fleet.rays)
    reward = task.judge(body, episode, ranges, fleet.directions, points, fleet.pool, rules, state)
    task.scale(state, rules, observation)
    return reward
