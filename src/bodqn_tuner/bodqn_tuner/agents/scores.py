"""The scores of a trial."""

from collections.abc import Sequence

import numpy as np
import torch

from bodqn_tuner.agents.network import Network
from bodqn_tuner.sim.env import NavigationVectorEnv
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.sim.task import COLLISION, SUCCESS, TIMEOUT
from bodqn_tuner.worlds.courses import Split

VALIDATION_EPISODES = 1000
WINDOW = 20
"""The paper scores training, and judges its convergence, over this many episodes."""
CURVE_POINTS = 100


def validate(network: Network, settings: EnvironmentSettings) -> dict[str, float]:
    """Score the bare, greedy policy. Every trial of a study gets the same episodes, with the same noise.

    A success earns 0.9 + 0.1 * shortest / driven, a timeout up to 0.2 for how near it came, and a collision
    nothing. That is quieter than the success rate, and still ranks policies that never arrive.
    """
    count = min(VALIDATION_EPISODES, settings.worlds)
    env = NavigationVectorEnv(settings.model_copy(update={"robots": count, "worlds": count}), Split.VALIDATION)
    outcomes = env.play(lambda observations: network(torch.from_numpy(observations)).numpy().argmax(1))
    shortest, closest = env.episodes["shortest"].clip(1e-9), env.episodes["closest"]
    directness = shortest / np.maximum(shortest, env.simulator.bodies["driven"])
    grades = (outcomes == SUCCESS) * (0.9 + 0.1 * directness) + (outcomes == TIMEOUT) * 0.2 * (1 - closest / shortest)
    return {
        "validation": float(grades.mean()),
        "success_rate": float(np.mean(outcomes == SUCCESS)),
        "collision_rate": float(np.mean(outcomes == COLLISION)),
    }


def training_scores(rewards: Sequence[float]) -> dict[str, float]:
    """Return the paper's two measures of the rewards of the training episodes, as far as they exist."""
    scores = {"training_reward": float(np.mean(rewards[-WINDOW:]))} if len(rewards) else {}
    if (episodes := episodes_to_convergence(rewards)) is not None:
        scores["episodes_to_convergence"] = episodes
    return scores


def episodes_to_convergence(rewards: Sequence[float]) -> int | None:
    """Return the episode from which the moving mean stays within 5% of its maximum for WINDOW episodes."""
    if len(rewards) < 2 * WINDOW - 1:
        return None
    means = np.convolve(rewards, np.ones(WINDOW) / WINDOW, "valid")
    near = means >= means.max() - 0.05 * abs(means.max())
    lasting = np.flatnonzero(np.convolve(near, np.ones(WINDOW, int), "valid") == WINDOW)
    return int(lasting[0]) + WINDOW if len(lasting) else None


def reward_curve(episodes: Sequence[tuple[int, float]]) -> list[tuple[float, float]]:
    """Return (steps, mean reward) for up to CURVE_POINTS runs of episodes."""
    parts = np.array_split(np.array(episodes), min(CURVE_POINTS, len(episodes))) if episodes else []
    return [(float(part[-1, 0]), round(float(part[:, 1].mean()), 4)) for part in parts]
