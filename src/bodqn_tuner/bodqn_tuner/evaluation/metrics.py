"""Scores of episodes and of training runs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bodqn_nav.geometry import path_length
from bodqn_tuner.evaluation.episode import Episode
from bodqn_tuner.sim.task import COLLISION, SUCCESS, TIMEOUT


def wilson_interval(count: int, total: int) -> tuple[float, float]:
    """Return the 95% interval of a rate. Unlike the normal one, it holds near 0 and 1."""
    z = 1.96
    centre = (count + z * z / 2) / (total + z * z)
    half = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def spl(episode: Episode) -> float:
    """Return success weighted by shortest over driven length (Anderson et al., 2018)."""
    shortest = path_length(episode.shortest_path)
    return (episode.outcome == SUCCESS) * shortest / max(shortest, episode.driven, 1e-9)


def deviation(episode: Episode) -> float:
    """Return the mean distance of the robot from the shortest path, in metres."""
    starts, edges = episode.shortest_path[:-1], np.diff(episode.shortest_path, axis=0)
    offsets = episode.poses[:, None, :2] - starts
    along = ((offsets * edges).sum(-1) / (edges**2).sum(-1).clip(1e-12)).clip(0, 1)
    return float(np.linalg.norm(offsets - along[..., None] * edges, axis=-1).min(1).mean())


def turning(episode: Episode) -> float:
    """Return the radians turned per metre driven; lower is smoother."""
    return float(np.abs(np.diff(episode.poses[:, 2])).sum()) / max(episode.driven, 1e-9)


def summarise(episodes: Sequence[Episode]) -> dict[str, Any]:
    """Return the scores. Time, smoothness and deviation are those of the successes, or None without any."""
    scores: dict[str, Any] = {"episodes": len(episodes)}
    for name, outcome in (("success", SUCCESS), ("collision", COLLISION), ("timeout", TIMEOUT)):
        count = sum(episode.outcome == outcome for episode in episodes)
        scores[f"{name}_rate"] = count / len(episodes)
        scores[f"{name}_interval"] = wilson_interval(count, len(episodes))
    successes = [episode for episode in episodes if episode.outcome == SUCCESS]
    steps = sum(len(episode.poses) - 1 for episode in episodes)
    return scores | {
        "spl": _mean([spl(episode) for episode in episodes]),
        "completion_time": _mean([episode.seconds for episode in successes]),
        "collision_free_distance": _mean([episode.driven for episode in episodes]),
        "smoothness": _mean([turning(episode) for episode in successes]),
        "path_deviation": _mean([deviation(episode) for episode in successes]),
        "override_share": sum(episode.overrides for episode in episodes) / max(steps, 1),
    }


def _mean(values: list[float]) -> float | None:
    return float(np.mean(values)) if values else None
