"""What a learner is, and the environment that it gets."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate

from bodqn_nav.errors import InputError
from bodqn_tuner.agents.settings import LearnerSettings

Arrays = Mapping[str, np.ndarray]
SMALLEST_IMAGE = 36
"""Pixels on a side. The usual three convolutions leave nothing of a smaller one."""


class Diverged(ArithmeticError):
    """The learner's numbers are no longer finite. The trial fails, and the study goes on."""


class Episode(NamedTuple):
    ended_at: int
    """The steps of all copies so far."""
    reward: float
    length: int


class Experience(VectorWrapper):
    """A vector environment that has been reset, and that counts its steps and episodes.

    As is usual in Gymnasium, the step after an episode's last ignores its action and starts the next episode.
    """

    def __init__(self, env: VectorEnv, seed: int) -> None:
        super().__init__(env)
        self.steps = 0
        self.episodes: list[Episode] = []
        self.observations = env.reset(seed=seed)[0]
        self.ended = np.zeros(env.num_envs, bool)
        """Which copies' episodes the last step ended."""
        self._rewards, self._lengths = np.zeros(env.num_envs), np.zeros(env.num_envs, int)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        self.observations, rewards, terminated, truncated, info = self.env.step(actions)
        self.steps += len(rewards)
        self._rewards += rewards
        self._lengths += ~self.ended
        self.ended = terminated | truncated
        for i in self.ended.nonzero()[0]:
            self.episodes.append(Episode(self.steps, float(self._rewards[i]), int(self._lengths[i])))
            self._rewards[i] = self._lengths[i] = 0
        return self.observations, rewards, terminated, truncated, info

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start new episodes: all, or those in `options["reset_mask"]`. One that is cut short is not counted."""
        which = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        self.observations, info = self.env.reset(seed=seed, options=options)
        self.ended = self.ended & ~which
        self._rewards[which] = self._lengths[which] = 0
        return self.observations, info

    def restart(self) -> Any:
        """Start the next episode at once in the copies that have ended, and return the observations."""
        return self.reset(options={"reset_mask": self.ended})[0] if self.ended.any() else self.observations

    def add_episodes(self, rows: np.ndarray) -> None:
        self.episodes += [Episode(int(end), reward, int(length)) for end, reward, length in rows.tolist()]

    def unfinished(self) -> dict[str, np.ndarray]:
        """Return views of what it knows of the episodes under way, for an environment whose state can be stored."""
        return {"observations": self.observations, "ended": self.ended, "sums": self._rewards, "lengths": self._lengths}


class Learner(ABC):
    """Subclass it, and name the class in a study file. Its numeric `Settings` can be searched."""

    Settings: type[LearnerSettings] = LearnerSettings

    def __init__(self, env: Experience, settings: Any, seed: int) -> None:
        """Raise an InputError if the environment's spaces do not suit."""
        self.env, self.settings = env, settings

    @abstractmethod
    def step(self, progress: float) -> None:
        """Step `env` at least once, and learn. `progress` is the share of the budget that has been used."""

    @abstractmethod
    def act(self, observations: Any) -> Any:
        """Return the policy's actions, with no exploration, for a batch of any size. This must not affect training."""

    def policy_network(self) -> torch.nn.Sequential | None:
        """Return the policy, to be exported, if it consists of the layers that `export` knows."""
        return None

    def save(self) -> Arrays:
        """Return what `load` needs. With nothing, a paused or interrupted trial starts again."""
        return {}

    def load(self, saved: Arrays) -> None:  # noqa: B027
        """Go on from what was saved, and from `env.observations`: the episodes may have started anew."""


def refuse(learner: str, needs: str, space: spaces.Space) -> InputError:
    kind = f"Box of shape {space.shape}" if isinstance(space, spaces.Box) else type(space).__name__
    return InputError(f"{learner} needs {needs}, but the environment has a {kind}")


def count_actions(learner: str, env: VectorEnv) -> int:
    if not isinstance(space := env.single_action_space, spaces.Discrete):
        raise refuse(learner, "discrete actions", space)
    return int(space.n)


def is_image(space: spaces.Space) -> bool:
    is_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8
    return is_bytes and sum(size >= SMALLEST_IMAGE for size in space.shape or ()) == 2


def as_image(batch: np.ndarray) -> np.ndarray:
    """Return pictures, or stacks of them, in the shape (n, channels, height, width)."""
    batch = np.moveaxis(batch, -1, -3) if batch.shape[-1] < SMALLEST_IMAGE else batch
    return batch.reshape(len(batch), -1, *batch.shape[-2:])


def flattened(env: VectorEnv, observations: Any) -> np.ndarray:
    """Return a batch as rows of float32, laid out as by `gymnasium.spaces.flatten`."""
    if isinstance(space := env.single_observation_space, spaces.Box):
        return observations.reshape(len(observations), -1).astype(np.float32, copy=False)
    return np.array([spaces.flatten(space, each) for each in iterate(env.observation_space, observations)], np.float32)


def check_memory(what: str, size: int) -> None:
    if size > (most := os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2):
        raise InputError(f"{what} would take {size / 2**30:.1f} GiB; the limit is half the memory, {most / 2**30:.1f}")
