"""`bodqn tune`: a study, from its settings to its folder of results."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.agents.settings import INHERITED, for_longer_training
from bodqn_tuner.config import TrainConfig, TuneConfig
from bodqn_tuner.evaluation.comparison import compare_on_test_worlds, returns_of
from bodqn_tuner.folder import (
    BEST,
    POLICY,
    SCORES,
    STARTING_POLICY,
    UNTUNED_POLICY,
    read_json,
    write_atomically,
    write_json,
)
from bodqn_tuner.opening import open_study
from bodqn_tuner.presets import BUILTIN, SCRATCH
from bodqn_tuner.search.space import Space
from bodqn_tuner.study.store import Store
from bodqn_tuner.study.study import Status, Study
from bodqn_tuner.study.tracking import tracking
from bodqn_tuner.study.trial import RUN_TRIAL
from bodqn_tuner.study.workers import Dispatcher, given_or_local
from bodqn_tuner.yaml_files import to_yaml

BUILTIN_SHARE = 0.3
"""Of the minutes of a Gazebo study that starts with a built-in one."""


def tune(
    config: TuneConfig,
    folder: Path,
    workers: int,
    show: Callable[[Status], None] = lambda _: None,
    started: float | None = None,
    trainers: Dispatcher | None = None,
) -> dict[str, Any]:
    """Run or resume a study, and return its test scores. Its clock starts at `started`, in `time.monotonic`.

    Trials run on `trainers`, or else on local workers, as the tests always do.
    """
    started = started or time.monotonic()
    with open_study(config, folder) as (config, stored), tracking(config, stored) as tracker:
        if config.start == BUILTIN:
            config, started = _after_builtin_study(config, folder, workers, show, started), time.monotonic()
        if config.starting_policy:
            write_atomically(folder / STARTING_POLICY, config.starting_policy.content)

        with given_or_local(trainers, RUN_TRIAL, workers) as dispatcher:
            study = Study(
                config, Space(config.space), stored, dispatcher, config.make_trial, show, started, tracker.add
            )
            _find_and_train(study, config, folder)

        if not (folder / SCORES).exists():
            scores = _test(config, stored, workers, lambda share: study.tell(f"testing: {share:.0%}"))
            write_json(folder / SCORES, scores)
        study.tell("writing the report")
        from bodqn_tuner.report.page import write_report  # slow to import, so not before the workers start

        write_report(folder)
        tracker.conclude(scores := read_json(folder / SCORES))
        return scores


def _test(config: TuneConfig, stored: Store, workers: int, show: Callable[[float], None]) -> dict[str, Any]:
    if not config.navigation:
        runs = {record.origin: record.scores for record in stored.records["final"]}
        labels = {POLICY: "tuned", UNTUNED_POLICY: "untuned"}
        return {label: returns_of(runs[name], config.test_episodes) for name, label in labels.items() if name in runs}
    return compare_on_test_worlds(
        PolicyFile.read(stored.folder / POLICY),
        config.navigation,
        config.test_episodes,
        workers,
        show,
        untuned=PolicyFile.read(stored.folder / UNTUNED_POLICY) if config.baseline else None,
        start=config.starting_policy,
        noise_curve=True,
    )


def _after_builtin_study(
    config: TuneConfig, folder: Path, workers: int, show: Callable[[Status], None], started: float
) -> TuneConfig:
    """Run the study whose winner is to be fine-tuned, and return the settings for what follows it."""
    rest, own_folder = (1 - BUILTIN_SHARE) * config.minutes, folder / BUILTIN
    if not (own_folder / SCORES).exists():
        settings = {
            "environment": config.environment.model_dump(exclude={"simulator", "validation_episodes"}),
            "learner": config.learner.model_dump(include=set(INHERITED), exclude_unset=True),
            "minutes": BUILTIN_SHARE * config.minutes,
            "seed": config.seed,
            "baseline": False,
            "test_episodes": config.test_episodes,
        }

        def show_first(status: Status) -> None:
            share, seconds_left = BUILTIN_SHARE * status.share, status.seconds_left + 60 * rest
            show(Status(f"in the built-in simulator, {status.activity}", share, seconds_left))

        tune(TuneConfig.model_validate(settings), own_folder, workers, show_first, started)
    return config.model_copy(update={"minutes": rest}).starting_from(PolicyFile.read(own_folder / POLICY))


def _find_and_train(study: Study, config: TuneConfig, folder: Path) -> None:
    study.search(Space(config.space).nearest(config.defaults()))
    winner = study.confirm()
    budget, seed = study.final_budget(winner, runs=1 + config.baseline), study.final_seed()
    if config.is_navigation_dqn and not config.final and budget.steps and config.trial.steps:
        winner = for_longer_training(winner, budget.steps / config.trial.steps)
    start = STARTING_POLICY if config.starting_policy else SCRATCH
    best = TrainConfig(
        **config.sections(winner), start=start, seed=seed, budget=budget.model_copy(update={"seconds": None})
    )
    write_atomically(folder / BEST, to_yaml(best.model_dump(mode="json", exclude={"test_episodes"})))
    # The baseline gets the winner's steps, and the untuned DQN its network too, as in the paper.
    changes = {POLICY: winner} | ({UNTUNED_POLICY: winner | config.baselines()["untuned"]} if config.baseline else {})
    test = 0 if config.navigation else config.test_episodes
    study.train({name: replace(config.make_trial(c, seed, budget), test=test) for name, c in changes.items()}, folder)
