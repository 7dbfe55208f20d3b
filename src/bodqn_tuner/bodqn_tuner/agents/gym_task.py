"""Scoring and exporting a policy for any Gymnasium environment."""

import math
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.vector import SyncVectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from bodqn_tuner.agents.export import export_for_gym
from bodqn_tuner.agents.learner import Diverged
from bodqn_tuner.agents.task import Act, Scores, Task
from bodqn_tuner.sim.gym_settings import GymSettings

VALIDATION_SEED, TEST_SEED = 10**9, 2 * 10**9
"""Episode i is reset with this seed plus i."""
FEWEST_EPISODES, MOST_AT_ONCE = 10, 32


class GymTask(Task):
    def __init__(self, settings: GymSettings) -> None:
        self._settings = settings
        self.env = SyncVectorEnv([settings.make] * settings.copies)

    def validate(self, act: Act, share: float) -> tuple[Scores, np.ndarray]:
        episodes = self._settings.validation_episodes
        return self._play(act, VALIDATION_SEED, min(max(round(share * episodes), FEWEST_EPISODES), episodes))

    def test(self, act: Act, episodes: int) -> Scores:
        return self._play(act, TEST_SEED, episodes)[0]

    def _play(self, act: Act, seed: int, count: int) -> tuple[Scores, np.ndarray]:
        """Return the mean return, its standard error, and the success rate if the environment tells `is_success`."""
        envs = [self._settings.make() for _ in range(min(count, MOST_AT_ONCE))]
        try:
            endings = [
                e for first in range(0, count, len(envs)) for e in _play_once(act, envs[: count - first], seed + first)
            ]
        finally:
            for env in envs:
                env.close()
        returns = np.array([total for total, _ in endings])
        if not np.isfinite(returns).all():
            raise Diverged("a reward was not finite")
        scores = {"validation": float(returns.mean())}
        scores |= {"error": float(returns.std(ddof=1) / math.sqrt(count))} if count > 1 else {}
        if any("is_success" in info for _, info in endings):
            scores["success_rate"] = float(np.mean([bool(info.get("is_success")) for _, info in endings]))
        return scores, returns

    def export(self, network: torch.nn.Sequential, training: dict[str, Any]) -> bytes:
        settings = self._settings
        environment = settings.model_dump(mode="json") | {
            "id": settings.title,
            "files": {name: path.name for name, path in settings.files.items()},
            "wrappers": [{Path(name).name: given for name, given in each.items()} for each in settings.wrappers],
        }
        return export_for_gym(network, self.env.single_observation_space, {"environment": environment} | training)


def _play_once(act: Act, envs: list[gymnasium.Env], seed: int) -> list[tuple[float, dict[str, Any]]]:
    """Return each environment's return in one episode, and its last info. One that has ended is not stepped."""
    space, actions = envs[0].observation_space, batch_space(envs[0].action_space, len(envs))
    running = {index: env.reset(seed=seed + index)[0] for index, env in enumerate(envs)}
    returns, infos = [0.0] * len(envs), [dict[str, Any]()] * len(envs)
    while running:
        empty: Any = create_empty_array(space, len(running))
        batch = concatenate(space, running.values(), empty)
        for index, action in zip(list(running), iterate(actions, act(batch)), strict=True):
            running[index], reward, terminated, truncated, infos[index] = envs[index].step(action)
            returns[index] += float(reward)
            if terminated or truncated:
                del running[index]
    return list(zip(returns, infos, strict=True))
