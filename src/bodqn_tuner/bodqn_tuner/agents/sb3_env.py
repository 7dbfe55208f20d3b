"""A learner's environment behind the interface of Stable-Baselines3, in which episodes restart at once."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecEnv

from bodqn_tuner.agents.learner import Experience, as_image, flattened, is_image


class Sb3Env(VecEnv):
    """Its observations are images with their channels first, or else flat rows."""

    def __init__(self, env: Experience) -> None:
        self._env, self.has_images = env, is_image(env.single_observation_space)
        shape = self.see(env.observations).shape[1:]
        seen: Box[Any] = Box(0, 255, shape, np.uint8) if self.has_images else Box(-np.inf, np.inf, shape)
        super().__init__(env.num_envs, seen, env.single_action_space)

    def see(self, observations: Any) -> np.ndarray:
        return as_image(observations) if self.has_images else flattened(self._env, observations)

    def reset(self) -> np.ndarray:
        return self.see(self._env.restart())

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, _, _ = self._env.step(self._actions)
        seen, ended = self.see(observations), self._env.ended
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for i in ended.nonzero()[0]:
            infos[i] = {"terminal_observation": seen[i], "TimeLimit.truncated": not terminated[i]}
        return self.reset() if ended.any() else seen, rewards.astype(np.float32), ended, infos

    def get_attr(self, *_: Any, **__: Any) -> Any:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr
