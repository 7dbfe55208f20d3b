"""Tabular Q-learning, and its Repeated Update form (Abdallah and Kaisers, 2013)."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete, MultiDiscrete, Tuple

from bodqn_tuner.agents.learner import Arrays, Experience, Learner, check_memory, count_actions, refuse
from bodqn_tuner.agents.settings import QLearningSettings


class QLearning(Learner):
    Settings = QLearningSettings

    def __init__(self, env: Experience, settings: QLearningSettings, seed: int) -> None:
        super().__init__(env, settings, seed)
        space = env.single_observation_space
        parts = space.spaces if isinstance(space, Tuple) else [space]
        if isinstance(space, MultiDiscrete):
            self._sizes, self._starts = space.nvec.ravel().tolist(), space.start.ravel()
        elif len(counts := [part for part in parts if isinstance(part, Discrete)]) == len(parts):
            self._sizes, self._starts = [int(part.n) for part in counts], np.array([part.start for part in counts])
        else:
            raise refuse("q-learning", "discrete observations", space)
        states, actions = math.prod(self._sizes), count_actions("q-learning", env)
        check_memory(f"a table of {states:,} states", 8 * states * actions)
        self.table, self._rng = np.zeros((states, actions)), np.random.default_rng(seed)

    def _states(self, observations: Any) -> np.ndarray:
        rows = np.column_stack(observations) if isinstance(observations, tuple) else observations
        return np.ravel_multi_index(tuple((rows.reshape(len(rows), -1) - self._starts).T), self._sizes)

    def step(self, progress: float) -> None:
        states = self._states(self.env.restart())
        chances = epsilon_greedy_chances(self.table[states], self.settings.exploration)
        actions = (chances.cumsum(1)[:, :-1] <= self._rng.random((len(states), 1))).sum(1)
        observations, rewards, terminated, _, _ = self.env.step(actions)
        for i, following in enumerate(self._states(observations)):
            self.update(states[i], actions[i], chances[i, actions[i]], rewards[i], None if terminated[i] else following)

    def update(self, state: int, action: int, chance: float, reward: float, following: int | None) -> None:
        """Q <- k Q + (1 - k) (reward + discount max Q'), where k is 1 - rate, to the power 1 / chance if repeated."""
        settings = self.settings
        target = reward + (0.0 if following is None else settings.discount * self.table[following].max())
        kept = (1 - settings.learning_rate) ** (1 / chance if settings.repeated else 1)
        self.table[state, action] = kept * self.table[state, action] + (1 - kept) * target

    def act(self, observations: Any) -> np.ndarray:
        return self.table[self._states(observations)].argmax(1)

    def policy_network(self) -> torch.nn.Sequential:
        return torch.nn.Sequential(torch.nn.Embedding.from_pretrained(torch.tensor(self.table, dtype=torch.float32)))

    def save(self) -> Arrays:
        return {"table": self.table}

    def load(self, saved: Arrays) -> None:
        self.table[:] = saved["table"]
        self._rng = np.random.default_rng([int(self._rng.integers(2**32)), self.env.steps])


def epsilon_greedy_chances(values: np.ndarray, epsilon: float) -> np.ndarray:
    """Return each action's probability, shape (n, actions). Equally good actions share the greedy part."""
    best = values == values.max(1, keepdims=True)
    return epsilon / values.shape[1] + (1 - epsilon) * best / best.sum(1, keepdims=True)
