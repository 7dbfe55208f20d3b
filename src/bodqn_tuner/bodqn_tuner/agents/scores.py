"""What the training episodes tell of a trial."""

from collections.abc import Sequence

import numpy as np

from bodqn_tuner.agents.learner import Episode

WINDOW = 20
"""The paper scores training, and judges its convergence, over this many episodes."""
CURVE_POINTS = 100


def training_scores(episodes: Sequence[Episode]) -> dict[str, float]:
    """Return the paper's two measures and the reward per step, as far as they exist."""
    rewards = [episode.reward for episode in episodes]
    if not rewards or not np.isfinite(rewards).all():
        return {}
    total, steps = sum(rewards[-WINDOW:]), sum(episode.length for episode in episodes[-WINDOW:])
    scores = {"training_reward": total / len(rewards[-WINDOW:]), "reward_per_step": total / steps}
    if (count := episodes_to_convergence(rewards)) is not None:
        scores["episodes_to_convergence"] = count
    return scores


def episodes_to_convergence(rewards: Sequence[float]) -> int | None:
    """Return the episode from which the moving mean stays within 5% of its maximum for WINDOW episodes."""
    if len(rewards) < 2 * WINDOW - 1:
        return None
    means = np.convolve(rewards, np.ones(WINDOW) / WINDOW, "valid")
    near = means >= means.max() - 0.05 * abs(means.max())
    lasting = np.flatnonzero(np.convolve(near, np.ones(WINDOW, int), "valid") == WINDOW)
    return int(lasting[0]) + WINDOW if len(lasting) else None


def reward_curve(episodes: Sequence[Episode]) -> list[tuple[float, float]]:
    """Return (steps, mean reward) for up to CURVE_POINTS runs of episodes."""
    parts = np.array_split(np.array(episodes), min(CURVE_POINTS, len(episodes))) if episodes else []
    return [(float(part[-1, 0]), round(float(part[:, 1].mean()), 4)) for part in parts]
