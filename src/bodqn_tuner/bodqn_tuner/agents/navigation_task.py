"""Scoring and exporting a policy for the navigation task."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from bodqn_tuner.agents.export import export_for_robot
from bodqn_tuner.agents.task import VALIDATE_AT, Act, Scores, Task
from bodqn_tuner.sim.env import NavigationVectorEnv
from bodqn_tuner.sim.settings import MOST_ROBOTS, EnvironmentSettings
from bodqn_tuner.sim.task import COLLISION, SUCCESS, TIMEOUT
from bodqn_tuner.worlds.courses import Split

FEWEST_EPISODES = 100
GAZEBO_VALIDATES_AT = (0.0, 0.25, 0.5, 0.75, 1.0)
VERDICT_FACTOR = 3
"""Fine-tuning in Gazebo is validated only before and after, but on this many times the episodes."""


def graded(episodes: np.ndarray, driven: np.ndarray) -> tuple[Scores, np.ndarray]:
    """Return the scores of episodes that have ended, and each one's grade.

    A success earns 0.9 + 0.1 * shortest / driven, a timeout up to 0.2 for how near it came, and a collision
    nothing. That is quieter than the success rate, and still ranks policies that never arrive.
    """
    outcomes, shortest, closest = episodes["outcome"], episodes["shortest"].clip(1e-9), episodes["closest"]
    grades = (outcomes == SUCCESS) * (0.9 + 0.1 * shortest / np.maximum(shortest, driven))
    grades += (outcomes == TIMEOUT) * 0.2 * (1 - closest / shortest)
    means = {"validation": grades, "success_rate": outcomes == SUCCESS, "collision_rate": outcomes == COLLISION}
    return {name: float(values.mean()) for name, values in means.items()}, grades


class NavigationTask(Task):
    env: NavigationVectorEnv
    headline = "success_rate"

    def __init__(self, settings: EnvironmentSettings, fine_tuning: bool = False) -> None:
        self._settings, self._episodes = settings, settings.validation_count()
        self.env = self._shown = NavigationVectorEnv(settings)
        self._scoring: dict[tuple[Split, int], NavigationVectorEnv] = {}
        if not settings.in_gazebo:
            self.validate_at = (0.0,) * fine_tuning + VALIDATE_AT
        elif fine_tuning:
            self.validate_at, self._episodes = (0.0, 1.0), VERDICT_FACTOR * self._episodes
        else:
            self.validate_at = GAZEBO_VALIDATES_AT

    def validate(self, act: Act, share: float) -> tuple[Scores, np.ndarray]:
        return self._play(act, self.validation_env(share), self._validation_count(share))

    def test(self, act: Act, episodes: int) -> Scores:
        return self._play(act, self.test_env(episodes), self._test_count(episodes))[0]

    def _validation_count(self, share: float) -> int:
        return min(max(round(share * self._episodes), FEWEST_EPISODES), self._episodes)

    def _test_count(self, episodes: int) -> int:
        return min(episodes * len(self._settings.places()), MOST_ROBOTS)

    def validation_env(self, share: float) -> NavigationVectorEnv:
        return self._scoring_env(Split.VALIDATION, self._validation_count(share), self._episodes)

    def test_env(self, episodes: int) -> NavigationVectorEnv:
        return self._scoring_env(Split.TEST, self._test_count(episodes), self._test_count(episodes))

    def _scoring_env(self, split: Split, robots: int, worlds: int) -> NavigationVectorEnv:
        if (split, robots) not in self._scoring:
            settings = self._settings.model_copy(update={"robots": robots, "worlds": worlds})
            self._scoring[split, robots] = NavigationVectorEnv(settings, split)
        return self._scoring[split, robots]

    def _play(self, act: Act, env: NavigationVectorEnv, count: int) -> tuple[Scores, np.ndarray]:
        """Drive the bare policy. All trials get the same episodes, noise included."""
        self._shown, rounds = env, []
        for first in range(0, count, env.num_envs):  # Gazebo drives one episode at a time
            env.play(act, first)
            rounds.append((env.episodes.copy(), env.simulator.bodies["driven"].copy()))
        self._shown = self.env
        return graded(*map(np.concatenate, zip(*rounds, strict=True)))

    def export(self, network: torch.nn.Sequential, training: dict[str, Any]) -> bytes:
        environment = self._settings.model_dump(mode="json", exclude={"robot", "map", "world"})
        own = self._settings.own_place()  # by name only: a policy is shared, and a path is private
        if function := environment["reward"]["function"]:
            environment["reward"]["function"] = Path(function).name
        environment["place"] = own and own.name
        return export_for_robot(network, self._settings.profile(), {"environment": environment} | training)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.env.arrays()

    def view(self) -> dict[str, list[float]]:
        return self._shown.view()
