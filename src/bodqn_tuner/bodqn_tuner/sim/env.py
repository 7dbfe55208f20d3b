"""The navigation task as Gymnasium environments."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bodqn_nav.errors import InputError
from bodqn_nav.policy.scaling import Scaling
from bodqn_nav.robot import BURGER, Robot
from bodqn_nav.state import MAX_RANGE, SECTORS, STATE_SIZE
from bodqn_tuner.schema import unknown, validate
from bodqn_tuner.sim import own_reward, task
from bodqn_tuner.sim.interface import DRIVE, REST, STEP
from bodqn_tuner.sim.pool import Pool, pack_courses
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.sim.simulators import simulator_class
from bodqn_tuner.worlds.courses import Split, draw_courses
from bodqn_tuner.worlds.places import TASK_PATHS, Place
from bodqn_tuner.worlds.world import World

ANGLES = (np.arange(task.RAYS) + 0.5) * math.pi / task.RAYS - math.pi / 2


def state_scaling(robot: Robot) -> Scaling:
    """Return the scaling with which new policies are trained. Goals past 6 m all look alike."""
    return Scaling(MAX_RANGE, 6.0 * robot.scale, robot.scale)


@functools.lru_cache(maxsize=3)
def _pool(places: tuple[Place, ...], radius: float, split: Split, count: int) -> tuple[Pool, tuple[World, ...]]:
    """Return courses and their worlds. The trials of a study share them."""
    # The policy cannot tell farther goals apart, and their distance grids would fill the memory.
    places = tuple(replace(p, path_lengths=(p.path_lengths[0], TASK_PATHS[1])) for p in places)
    robot = replace(BURGER, radius=radius)  # nothing else about a robot shapes a course
    return pack_courses(draw_courses(places, robot, split, count))


class NavigationVectorEnv(VectorEnv):
    """Many robots, each in a world of its own.

    The observation is the scaled 12-d state. As is usual in Gymnasium, the step after an episode's last
    ignores the action and starts the next. `info["duration"]` is each step's length in units of 0.2 s.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "tells_duration": True}  # noqa: RUF012

    def __init__(self, settings: EnvironmentSettings, split: Split = Split.TRAINING) -> None:
        robot = settings.profile()
        self.num_envs = 1 if settings.in_gazebo else settings.robots
        scaling, self._reward = state_scaling(robot), settings.reward
        self.rules = task.Rules(
            **settings.reward.weights(),
            randomise=settings.randomise,
            varies_period=not settings.in_gazebo,  # whose lidar has one rate
            stay=1 - 1 / settings.episodes_per_world if settings.in_gazebo else 0.0,
            speed=robot.speed,
            scale=robot.scale,
            lidar_x=robot.lidar_x,
            lidar_y=robot.lidar_y,
            max_range=scaling.max_range,
            max_distance=scaling.max_distance,
            unit=scaling.unit,
        )
        extremes = np.array([[0.0] * (SECTORS + 1) + [-math.pi], [math.inf] * (SECTORS + 1) + [math.pi]], np.float32)
        low, high = np.empty_like(extremes)
        task.scale(extremes[0], self.rules, low)
        task.scale(extremes[1], self.rules, high)
        self.single_observation_space = Box(low, high)
        self.single_action_space = Discrete(len(robot.actions))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

        self.pool, worlds = _pool(settings.training_places(), robot.radius, split, settings.worlds)
        self.simulator = simulator_class(settings.simulator)(worlds, robot, self.num_envs, ANGLES, MAX_RANGE)
        self.episodes = np.zeros(self.num_envs, task.EPISODE)
        self.states = np.zeros((self.num_envs, STATE_SIZE), np.float32)
        self.commands = np.array(robot.actions)
        self.directions = np.array([np.cos(ANGLES), np.sin(ANGLES)], np.float32)
        self._points = np.empty_like(self.directions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start new episodes: all, or those in `options["reset_mask"]`.

        With `options["first_course"]`, robot i gets the first start of course i after it, under nominal conditions.
        """
        super().reset(seed=seed)
        options, bodies = options or {}, self.simulator.bodies
        bodies["order"] = REST
        if seed is not None and "reset_mask" not in options:
            self.episodes.fill(0)  # so that the last course cannot linger
        for i in np.flatnonzero(options.get("reset_mask", np.ones(self.num_envs, bool))).tolist():
            bodies["rng"][i] = self.np_random.integers(2**63)
            if "first_course" in options:
                course = (options["first_course"] + i) % len(self.pool.courses)
                task.begin(bodies[i], self.episodes[i], self.pool, course, 0, self.rules.speed)
            else:
                task.begin_at_random(bodies[i], self.episodes[i], self.pool, self.rules)
        return self._simulate()[0], {}

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        self._order(actions)
        observations, rewards = self._simulate()
        outcome = self.episodes["outcome"]
        success = outcome == task.SUCCESS
        if self._reward.function:
            rewards = self._own_rewards(self._reward.function, rewards)
        info = {"is_success": success, "duration": self.simulator.bodies["period"] / STEP}
        return observations, rewards, success | (outcome == task.COLLISION), outcome == task.TIMEOUT, info

    def _own_rewards(self, name: str, builtin: np.ndarray) -> np.ndarray:
        """The function sees only robots that have driven, and not those that have just been placed."""
        rewards, drove = np.zeros(self.num_envs), self.simulator.bodies["order"] == DRIVE
        if drove.any():
            bodies, episodes = self.simulator.bodies[drove], self.episodes[drove]
            steps = own_reward.Steps(
                state=self.states[drove],
                action=episodes["action"],
                last_action=episodes["last_action"],
                linear=bodies["command_v"],
                angular=bodies["command_w"],
                duration=bodies["period"],
                progress=episodes["progress"],
                clearance=bodies["clearance"].clip(0),
                success=episodes["outcome"] == task.SUCCESS,
                collision=episodes["outcome"] == task.COLLISION,
                timeout=episodes["outcome"] == task.TIMEOUT,
                builtin=builtin[drove],
            )
            rewards[drove] = own_reward.call(name, self._reward.source, steps, self._reward.parameters)
        return rewards

    def play(self, choose: Callable[[np.ndarray], np.ndarray], first: int = 0) -> np.ndarray:
        """Drive robot i once through course `first` + i, under nominal conditions, and return the outcomes.

        `choose` maps the observations of the robots that are still driving to their actions.
        """
        observations, _ = self.reset(seed=first, options={"first_course": first})
        actions = np.zeros(self.num_envs, np.int64)
        while (running := self.episodes["outcome"] == task.RUNNING).any():
            actions[running] = choose(observations[running])
            self._order(actions, restart=False)
            observations, _ = self._simulate()
        return self.episodes["outcome"]

    def view(self) -> dict[str, list[float]]:
        """Return the first robot's pose and radius, its goal, and the xs and ys of its returns, in its own frame."""
        body, ranges, robot = self.simulator.bodies[0], self.simulator.ranges[0], self.simulator.robot
        course = self.pool.courses[self.episodes[0]["course"]]
        xs, ys = (self.directions * ranges + [[robot.lidar_x], [robot.lidar_y]])[:, ranges < MAX_RANGE].tolist()
        pose, goal = body[["x", "y", "yaw"]].tolist(), course[["goal_x", "goal_y"]].tolist()
        return {"pose": list(pose), "radius": [robot.radius], "goal": list(goal), "xs": xs, "ys": ys}

    def arrays(self) -> dict[str, np.ndarray]:
        """Return views of every array that changes as the robots drive, for checkpoints."""
        return {"episodes": self.episodes, **self.simulator.arrays()}

    def _order(self, actions: np.ndarray, restart: bool = True) -> None:
        actions = np.asarray(actions).astype(np.int64, casting="same_kind", copy=False)
        if actions.shape != (self.num_envs,):
            raise ValueError(f"expected {self.num_envs} actions, got shape {actions.shape}")
        task.order_all(self.simulator.bodies, self.episodes, actions, self.commands, self.pool, self.rules, restart)

    def _simulate(self) -> tuple[np.ndarray, np.ndarray]:
        self.simulator.step()
        observations, rewards = np.empty_like(self.states), np.empty(self.num_envs)
        task.judge_all(
            self.simulator.bodies,
            self.episodes,
            self.simulator.ranges,
            self.directions,
            self._points,
            self.pool,
            self.rules,
            self.states,
            observations,
            rewards,
        )
        return observations, rewards


def try_reward(settings: EnvironmentSettings) -> None:
    """Take a few steps, so that a fault in the user's reward shows at once."""
    env = NavigationVectorEnv(settings.model_copy(update={"simulator": "builtin", "robots": 3, "worlds": 1}))
    env.reset(seed=0)
    for action in range(4):
        env.step(np.full(3, action))


class NavigationEnv(gymnasium.Env):
    """One robot. The keyword arguments are those of `make_vector`."""

    def __init__(self, **settings: Any) -> None:
        self._vector = make_vector(1, **settings)
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        return self._vector.reset()[0][0], {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self._vector.step(np.array([action]))
        own = {name: values.item() for name, values in info.items()}
        return observations[0], rewards.item(), terminated.item(), truncated.item(), own


def make_vector(
    num_envs: int = 1, task: str | None = None, split: str = "training", render_mode: None = None, **settings: Any
) -> NavigationVectorEnv:
    """Gymnasium's entry point. `settings` are those of `EnvironmentSettings`."""
    splits = {member.name.lower(): member for member in Split}
    if split not in splits:
        raise InputError(unknown("split", split, list(splits)))
    if render_mode is not None:
        raise InputError("the environment does not render; 'bodqn evaluate --animation' draws episodes")
    settings |= {"robots": num_envs} | ({"tasks": task} if task else {})
    if settings.get("simulator") == "gazebo" and num_envs != 1:
        raise InputError("Gazebo drives one robot in a process; use vectorization_mode='async' for more")
    return NavigationVectorEnv(validate(EnvironmentSettings, settings, "Navigation-v0"), splits[split])
