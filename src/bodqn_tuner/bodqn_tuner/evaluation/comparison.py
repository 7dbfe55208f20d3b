"""The test that closes a study or a training run."""

from collections.abc import Callable
from typing import Any

from bodqn_nav.policy.file import SHIPPED, PolicyFile
from bodqn_tuner.evaluation.evaluate import BARE, Conditions, drive, evaluators, scores_of
from bodqn_tuner.sim.settings import EnvironmentSettings

SIDE_SHARE = 0.4
"""The bare policy on the tasks gets the full count of episodes. The slower tests get this share of it."""


def compare_on_test_worlds(
    policy: PolicyFile,
    untuned: PolicyFile | None,
    environment: EnvironmentSettings,
    episodes: int,
    workers: int,
    show: Callable[[float], None],
) -> dict[str, dict[str, Any]]:
    """Return scores by label: on the tasks, then on the user's own place beside the shipped policy."""
    runs, fewer = [], max(int(SIDE_SHARE * episodes), 1)
    if tasks := [place for place in environment.places() if place.world is None]:
        runs += [("guided", policy, tasks, fewer, Conditions()), ("bare", policy, tasks, episodes, BARE)]
        runs += [("untuned DQN, bare", untuned, tasks, fewer, BARE)] if untuned else []
    if own := environment.own_place():
        shipped = [path for path in SHIPPED.glob("*.onnx") if path.stem == environment.robot.name]
        for label, file in [("", policy), *(("shipped policy, ", PolicyFile.read(path)) for path in shipped)]:
            for mode, conditions in (("guided", Conditions()), ("bare", BARE)):
                runs.append((f"{own.name}: {label}{mode}", file, [own], fewer, conditions))

    scores: dict[str, dict[str, Any]] = {}
    with evaluators(workers, episodes * len(runs)) as pool:
        for label, file, places, count, conditions in runs:
            driven = drive(file, places, count, conditions, pool, lambda share: show((len(scores) + share) / len(runs)))
            scores[label] = scores_of(driven)
    return scores
