"""The test that closes a study or a training run."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from bodqn_nav.policy.file import SHIPPED, PolicyFile
from bodqn_tuner.evaluation.episode import Episode
from bodqn_tuner.evaluation.evaluate import BARE, Conditions, drive, evaluators, scores_of
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.sim.task import SUCCESS
from bodqn_tuner.worlds.places import Place

SIDE_SHARE = 0.4
"""The bare policy on the tasks gets the full count of episodes. The slower tests get this share of it."""
NOISES, NOISE_SHARE = (0.1, 0.2, 0.3, 0.5), 0.1


class _Run(NamedTuple):
    file: PolicyFile
    places: list[Place]
    episodes: int
    conditions: Conditions


def compare_on_test_worlds(
    policy: PolicyFile,
    environment: EnvironmentSettings,
    episodes: int,
    workers: int,
    show: Callable[[float], None],
    untuned: PolicyFile | None = None,
    start: PolicyFile | None = None,
    noise_curve: bool = False,
) -> dict[str, dict[str, Any]]:
    """Return scores by label: on the tasks, then on the user's own place beside the shipped policy.

    A starting policy drives the same episodes as the policy, whose scores then count those `gained` and `lost`.
    """
    fewer = episodes if environment.in_gazebo else max(int(SIDE_SHARE * episodes), 1)  # there, none is slower
    guided, bare = (replace(mode, simulator=environment.simulator) for mode in (Conditions(), BARE))
    runs: dict[str, _Run] = {}
    if tasks := [place for place in environment.places() if place.world is None]:
        runs |= {"guided": _Run(policy, tasks, fewer, guided), "bare": _Run(policy, tasks, episodes, bare)}
        if untuned:
            runs[f"untuned {untuned.training['learner']['name'].upper()}, bare"] = _Run(untuned, tasks, fewer, bare)
    if own := environment.own_place():
        shipped = [path for path in SHIPPED.glob("*.onnx") if path.stem == environment.robot.name]
        for label, file in [("", policy), *(("shipped policy, ", PolicyFile.read(path)) for path in shipped)]:
            for mode, conditions in (("guided", guided), ("bare", bare)):
                runs[f"{own.name}: {label}{mode}"] = _Run(file, [own], fewer, conditions)
    before = {label: f"{label}, before" for label, run in runs.items() if start and run.file is policy}
    if start and not (is_the_start(policy) and start.robot == policy.robot):
        runs |= {before[label]: runs[label]._replace(file=start) for label in before}
    noises = {f"noise {noise}": noise for noise in NOISES if tasks and noise_curve and not environment.in_gazebo}
    few = max(int(NOISE_SHARE * episodes), 1)
    runs |= {label: _Run(policy, tasks, few, replace(bare, noise=noise)) for label, noise in noises.items()}

    driven: dict[str, dict[str, list[Episode]]] = {}
    with evaluators(workers, episodes * len(runs), environment.simulator) as pool:
        for label, run in runs.items():
            driven[label] = drive(*run, pool, lambda share: show((len(driven) + share) / len(runs)))
    scores = {label: scores_of(results) for label, results in driven.items()}
    if noises:
        curve = [(0.0, scores["bare"]), *((noise, scores.pop(label)) for label, noise in noises.items())]
        keys = ("episodes", "success_rate", "success_interval")
        scores["bare"]["noise_curve"] = [{"noise": noise} | {key: run[key] for key in keys} for noise, run in curve]
    for label, earlier in before.items():
        results = driven.get(earlier, driven[label])
        change = _successes(driven[label]) - _successes(results)
        scores[label] |= {"gained": int(np.sum(change > 0)), "lost": int(np.sum(change < 0))}
        scores[earlier] = scores_of(results)
    return scores


def returns_of(scores: dict[str, float], episodes: int) -> dict[str, Any]:
    """Return the test's figures among the scores of a trial on a Gymnasium environment."""
    margin = float(stdtrit(episodes - 1, 0.975)) * scores["test_error"] if episodes > 1 else None
    return {
        "episodes": episodes,
        "mean_return": scores["test"],
        "interval": None if margin is None else (scores["test"] - margin, scores["test"] + margin),
        "success_rate": scores.get("test_success_rate"),
        "training_reward": scores.get("training_reward"),
    }


def is_the_start(policy: PolicyFile) -> bool:
    """Return whether fine-tuning kept the network that it started from."""
    return bool(policy.training.get("start")) and policy.training["scores"]["steps"] == 0


def describe(path: Path, usual: str) -> str:
    return "the starting policy, which nothing beat" if is_the_start(PolicyFile.read(path)) else usual


def _successes(results: dict[str, list[Episode]]) -> np.ndarray:
    return np.array([episode.outcome == SUCCESS for episodes in results.values() for episode in episodes], int)
