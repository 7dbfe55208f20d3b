"""What the training episodes tell of a trial."""

from collections.abc import Sequence

import numpy as np

from bodqn_tuner.agents.learner import Episode

WINDOW = 20
"""The paper scores training, and judges its convergence, over this many episodes."""
CURVE_POINTS = 100

Episodes = Sequence[Episode] | np.ndarray


def training_scores(episodes: Episodes) -> dict[str, float]:
    """Return the paper's two measures and the reward per step, as far as they exist."""
    _, rewards, lengths = np.reshape(episodes, (-1, len(Episode._fields))).T
    if not len(rewards) or not np.isfinite(rewards).all():
        return {}
    last = rewards[-WINDOW:]
    scores = {"training_reward": float(last.mean()), "reward_per_step": float(last.sum() / lengths[-WINDOW:].sum())}
    if (count := episodes_to_convergence(rewards)) is not None:
        scores["episodes_to_convergence"] = count
    return scores


def episodes_to_convergence(rewards: Sequence[float] | np.ndarray) -> int | None:
    """Return the episode from which the moving mean stays within 5% of its maximum for WINDOW episodes."""
    if len(rewards) < 2 * WINDOW - 1:
        return None
    means = np.convolve(rewards, np.ones(WINDOW) / WINDOW, "valid")
    near = means >= means.max() - 0.05 * abs(means.max())
    lasting = np.flatnonzero(np.convolve(near, np.ones(WINDOW, int), "valid") == WINDOW)
    return int(lasting[0]) + WINDOW if len(lasting) else None


def reward_curve(episodes: Episodes) -> list[tuple[float, float]]:
    """Return (steps, mean reward) for up to CURVE_POINTS runs of episodes."""
    parts = np.array_split(np.array(episodes), min(CURVE_POINTS, len(episodes))) if len(episodes) else []
    return [(float(part[-1, 0]), round(float(part[:, 1].mean()), 4)) for part in parts]
