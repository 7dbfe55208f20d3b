"""The scores of a trial."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from bodqn_tuner.agents.network import Network
from bodqn_tuner.sim.env import NavigationVectorEnv
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.sim.task import COLLISION, SUCCESS, TIMEOUT
from bodqn_tuner.worlds.courses import Split

FEWEST_EPISODES = 100
WINDOW = 20
"""The paper scores training, and judges its convergence, over this many episodes."""
CURVE_POINTS = 100


def scoring_env(
    settings: EnvironmentSettings, split: Split = Split.VALIDATION, share: float = 1.0
) -> NavigationVectorEnv:
    """Return the environment for a share of the episodes by which trials are scored."""
    count = settings.validation_count()
    robots = min(max(round(share * count), FEWEST_EPISODES), count)
    return NavigationVectorEnv(settings.model_copy(update={"robots": robots, "worlds": count}), split)


def play_validation(
    network: Network,
    env: NavigationVectorEnv,
    count: int,
    watch: Callable[[NavigationVectorEnv], None] = lambda _: None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bare, greedy policy's outcome and grade in each episode. All trials get the same, noise included.

    A success earns 0.9 + 0.1 * shortest / driven, a timeout up to 0.2 for how near it came, and a collision
    nothing. That is quieter than the success rate, and still ranks policies that never arrive.
    """

    def choose(observations: np.ndarray) -> np.ndarray:
        watch(env)
        return network(torch.from_numpy(observations)).numpy().argmax(1)

    rounds = []  # Gazebo drives one episode at a time
    for first in range(0, count, env.num_envs):
        env.play(choose, first)
        rounds.append((env.episodes.copy(), env.simulator.bodies["driven"].copy()))
    episodes, driven = map(np.concatenate, zip(*rounds, strict=True))
    outcomes, shortest, closest = episodes["outcome"], episodes["shortest"].clip(1e-9), episodes["closest"]
    directness = shortest / np.maximum(shortest, driven)
    grades = (outcomes == SUCCESS) * (0.9 + 0.1 * directness) + (outcomes == TIMEOUT) * 0.2 * (1 - closest / shortest)
    return outcomes, grades


def validation_scores(outcomes: np.ndarray, grades: np.ndarray) -> dict[str, float]:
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
