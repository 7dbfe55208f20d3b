"""`bodqn compare`: studies by several methods, with the same time and seeds, each judged in test episodes."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
from scipy import stats

from bodqn_nav.errors import InputError
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.folder import COMPARISON, COMPARISON_SETTINGS, claim, read_json, refuse_changes, write_json
from bodqn_tuner.opening import open_study
from bodqn_tuner.presets import BUILTIN, SCRATCH
from bodqn_tuner.schema import unknown
from bodqn_tuner.search.space import Space
from bodqn_tuner.study.runner import Task, run_all
from bodqn_tuner.study.settings import MOST_TRIALS, StudySettings
from bodqn_tuner.study.study import Status, Study
from bodqn_tuner.study.trial import RUN_TRIAL, Budget
from bodqn_tuner.study.workers import Dispatcher, given_or_local

METHODS = get_args(StudySettings.model_fields["method"].annotation)
MINUTES = 3.0


def compare(
    config: TuneConfig,
    folder: Path,
    methods: Sequence[str],
    repeats: int,
    workers: int,
    show: Callable[[Status], None],
    trainers: Dispatcher | None = None,
    test_seeds: int = 2,
) -> dict[str, Any]:
    """Run or resume a comparison. Methods and repeats may be added to one that has finished."""
    baselines = config.baselines()
    for name in methods:
        if name not in (known := [*METHODS, *baselines]):
            raise InputError(unknown("method", name, known))
    if config.start == BUILTIN:
        raise InputError("a comparison in Gazebo needs --start, with a policy or 'scratch'")
    config.check()
    config = _at_equal_compute(config)
    names = list(dict.fromkeys([*methods, *(baselines if config.baseline and config.start == SCRATCH else ())]))
    jobs = [(name, repeat) for repeat in range(repeats) for name in names]
    results: dict[str, list[dict[str, Any]]] = {name: [] for name in names}
    with claim(folder, COMPARISON_SETTINGS), given_or_local(trainers, RUN_TRIAL, workers) as dispatcher:
        identity = config.identity() | {"method": None, "workers": dispatcher.size}
        if (folder / COMPARISON_SETTINGS).exists():
            refuse_changes(folder, read_json(folder / COMPARISON_SETTINGS), identity)
        write_json(folder / COMPARISON_SETTINGS, identity)
        _warm_up(config, dispatcher)
        for number, (name, repeat) in enumerate(jobs):

            def show_one(status: Status, title: str = f"{name}, repeat {repeat + 1}", number: int = number) -> None:
                later = 60 * config.minutes * sum(other in METHODS for other, _ in jobs[number + 1 :])
                show(
                    Status(
                        f"{title}: {status.activity}", (number + status.share) / len(jobs), status.seconds_left + later
                    )
                )

            results[name].append(
                _run(config, name, repeat, folder / name / str(repeat), dispatcher, show_one, test_seeds)
            )
        summary = {
            "methods": {name: _summarise(results[name]) for name in dict.fromkeys(methods)},
            "baselines": {name: _summarise(results[name]) for name in names if name not in methods},
        }
        write_json(folder / COMPARISON, summary)
    return summary


def _at_equal_compute(config: TuneConfig) -> TuneConfig:
    """Only the clock ends a search, unless the user has said otherwise. All the time goes to finding the winner."""
    search = 1.0 if config.finalists == 1 else 0.8
    wanted = {"minutes": MINUTES, "patience": 10**9, "stages_end": (search, 1.0, 1.0), "try_defaults": False}
    return config.model_copy(
        update={name: value for name, value in wanted.items() if name not in config.model_fields_set}
    )


def _warm_up(config: TuneConfig, dispatcher: Dispatcher) -> None:
    """Have every worker load its libraries and worlds, which must not count against the first method."""
    import bodqn_tuner.search.multi_fidelity  # noqa: F401

    config = config.starting_from(config.read_start())
    trial = replace(config.make_trial(config.defaults(), 0, Budget(steps=1)), until=1e-9)
    for _ in run_all(dispatcher, [Task(None, trial) for _ in range(dispatcher.size)]):
        pass


def _run(
    config: TuneConfig,
    name: str,
    repeat: int,
    folder: Path,
    dispatcher: Dispatcher,
    show: Callable[[Status], None],
    test_seeds: int,
) -> dict[str, Any]:
    changes: dict[str, Any] = {"seed": (config.seed + repeat) % 2**32}
    if name in METHODS:
        changes |= {"method": name, "trials": config.trials or (None if name == "grid" else MOST_TRIALS)}
    with open_study(config.model_copy(update=changes), folder) as (config, store):
        space = Space(config.space)
        study = Study(config, space, store, dispatcher, config.make_trial, show, time.monotonic())
        if name in METHODS:
            study.search(space.nearest(config.defaults()))
        winner = study.confirm() if name in METHODS else config.baselines()[name]
        tests = study.test(winner, config.final or config.trial, test_seeds)
        tuning = [*store.records["search"], *store.records["confirmation"]]
    failed = {"test": 0.0, "test_success_rate": 0.0} if config.navigation else {}  # no return is the lowest
    means = {
        key: _mean([(failed | record.scores).get(name) for record in tests])
        for key, name in (("score", "test"), ("success_rate", "test_success_rate"))
    }
    return means | {
        "objective": _mean([record.value for record in tests]),
        "steps": _mean([record.steps for record in tests]),
        "seconds": max(record.finished_at for record in tuning or tests),
        "trials": len({record.trial for record in store.records["search"]}),
        "settings": winner,
    }


def _mean(values: list[Any]) -> float | None:
    return None if None in values else float(np.mean(values))


def _summarise(repeats: list[dict[str, Any]]) -> dict[str, Any]:
    """A repeat without a figure, because a training failed, ranks last. A median that falls on one is None."""
    keys = [key for key in repeats[0] if key != "settings"]
    values = {key: [-math.inf if r[key] is None else r[key] for r in repeats] for key in keys}
    medians = {key: median if math.isfinite(median := float(np.median(values[key]))) else None for key in keys}
    interval = median_interval(values["score"])
    return medians | {"interval": interval if math.isfinite(interval[0]) else None, "repeats": repeats}


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """Return the order statistics that hold the median with 95% confidence. Under six values, that is their range."""
    ordered, outside = sorted(values), max(int(stats.binom.ppf(0.025, len(values), 0.5)) - 1, 0)
    return ordered[outside], ordered[-1 - outside]
