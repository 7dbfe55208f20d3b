"""The test that closes a study or a training run."""

from collections.abc import Callable
from typing import Any

from bodqn_nav.policy.file import SHIPPED, PolicyFile
from bodqn_tuner.evaluation.evaluate import BARE, Conditions, drive, evaluators, scores_of
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.worlds.places import Place

OWN_SHARE = 0.4
"""Episodes on the user's own map are longer, so it gets this share of a task's."""


def compare_on_test_worlds(
    policy: PolicyFile,
    untuned: PolicyFile | None,
    environment: EnvironmentSettings,
    episodes: int,
    workers: int,
    show: Callable[[float], None],
) -> dict[str, dict[str, Any]]:
    """Return scores by label: on the tasks, then on the user's own place beside the shipped policy."""
    runs = []
    if tasks := [Place(name) for name in dict.fromkeys(environment.tasks)]:
        runs += [("guided", policy, tasks, episodes, Conditions()), ("bare", policy, tasks, episodes, BARE)]
        runs += [("untuned DQN, bare", untuned, tasks, episodes, BARE)] if untuned else []
    if own := environment.own_place():
        shipped = [path for path in SHIPPED.glob("*.onnx") if path.stem == environment.robot.name]
        for label, file in [("", policy), *(("shipped policy, ", PolicyFile.read(path)) for path in shipped)]:
            for mode, conditions in (("guided", Conditions()), ("bare", BARE)):
                runs.append((f"{own.name}: {label}{mode}", file, [own], max(int(OWN_SHARE * episodes), 1), conditions))

    scores: dict[str, dict[str, Any]] = {}
    with evaluators(workers, episodes * len(runs)) as pool:
        for label, *run in runs:
            scores[label] = scores_of(drive(*run, pool, lambda share: show((len(scores) + share) / len(runs))))
    return scores
