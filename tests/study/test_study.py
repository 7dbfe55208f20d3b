import collections
import time

import numpy as np
import optuna
import pytest

from bodqn_nav.errors import InputError
from bodqn_tuner.search.space import Range, Space
from bodqn_tuner.study.settings import StudySettings
from bodqn_tuner.study.store import Store
from bodqn_tuner.study.study import Study
from bodqn_tuner.study.trial import Result, Trial
from bodqn_tuner.study.workers import Event

SPACE = Space({"x": Range(low=0, high=1)})


class AtOnce:
    """A dispatcher whose trials are scored by a function of x and of how many came before."""

    size = 2

    def __init__(self, score):
        self.score, self.events, self.submitted = score, [], 0

    def submit(self, key, trial):
        value = self.score(trial.settings["x"], self.submitted)
        result = Result({}, failure=value) if isinstance(value, str) else Result({"validation": value}, 1.0, 100)
        self.events.append(Event(key, "lost", "it died") if value is None else Event(key, "done", result))
        self.submitted += 1

    def poll(self, timeout):
        return [self.events.pop(0)]


def run(folder, score, dispatcher=None, **settings):
    if not (folder / "study.db").exists():
        Store.create(folder, {})
    store, settings = (
        Store(folder),
        StudySettings(**{"trials": 12, "method": "random", "try_defaults": False} | settings),
    )

    def make_trial(point, seed, budget):
        return Trial({}, "toy", point, seed, budget)

    study = Study(settings, SPACE, store, dispatcher or AtOnce(score), make_trial, lambda _: None, time.monotonic())
    study.search({"x": 0.5})
    return study.confirm(), store.records


def test_one_lucky_seed_cannot_win(tmp_path):
    winner, records = run(tmp_path, lambda x, count: 9.0 if count == 3 else x)
    assert records["search"][3].value == 9
    assert winner["x"] == max(record.point["x"] for record in records["search"]) != records["search"][3].point["x"]


@pytest.mark.parametrize(("fault", "failure"), [("it diverged", "it diverged"), (None, "it died")])
def test_failed_trials_are_kept_as_bad_and_the_study_goes_on(tmp_path, fault, failure):
    winner, records = run(tmp_path, lambda x, _: fault if x > 0.7 else x)
    assert (len(records["search"]), winner["x"] < 0.7) == (12, True)
    assert {record.failure for record in records["search"] if record.value is None} == {failure}


def test_a_study_in_which_every_trial_fails_says_why(tmp_path):
    with pytest.raises(InputError, match=r"every trial failed.*diverged"):
        run(tmp_path, lambda *_: "it diverged")


def test_the_time_budget_ends_the_search(tmp_path):
    assert len(run(tmp_path, lambda x, _: x, trials=10_000, minutes=0.01)[1]["search"]) < 10_000


def test_a_finished_study_runs_no_trial_again_and_opens_in_optuna(tmp_path):
    winner, _ = run(tmp_path, lambda x, _: x)
    assert run(tmp_path, lambda *_: pytest.fail("ran again"))[0] == winner
    assert optuna.load_study(study_name="search", storage=f"sqlite:///{tmp_path}/study.db").best_params == winner


def test_a_damaged_or_later_study_is_refused(tmp_path):
    Store.create(tmp_path, {})
    Store(tmp_path).note("format_version", 99)
    with pytest.raises(InputError, match="later bodqn"):
        Store(tmp_path)
    (tmp_path / "study.db").write_bytes(b"junk" * 1000)
    with pytest.raises(InputError, match="not a database"):
        Store(tmp_path)


def test_finalists_are_not_near_copies_of_each_other(tmp_path):
    _, records = run(tmp_path, lambda x, _: x, trials=30)
    finalists = sorted({record.point["x"] for record in records["confirmation"]})
    assert len(finalists) == 3
    assert min(np.diff(finalists)) >= 0.2


class Resuming(AtOnce):
    """Its checkpoints say whose they are, and it ends the study as Ctrl-C would after `limit` runs."""

    def __init__(self, limit=None):
        self.events, self.trials, self.limit = [], [], limit

    def submit(self, key, trial):
        if len(self.trials) == self.limit:
            raise KeyboardInterrupt
        self.trials.append(trial)
        saved = repr((trial.seed, trial.settings, round(9 * trial.until))).encode() if trial.until < 1 else None
        scores = {"validation": trial.until * trial.settings["x"] + trial.seed % 7 / 1000}
        self.events.append(Event(key, "done", Result(scores, 1.0, 100, checkpoint=saved, cost=1.0)))


@pytest.mark.parametrize("method", ["multi-fidelity", "tpe"])
@pytest.mark.parametrize("seeds", [1, 3])
def test_promoted_trials_go_on_from_their_own_checkpoints_across_interruptions(tmp_path, method, seeds):
    settings, workers = {"method": method, "seeds": seeds, "finalists": 1, "initial_trials": 4}, []
    for limit in (5, 8):
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path, None, workers.append(Resuming(limit)) or workers[-1], **settings)
    _, records = run(tmp_path, None, workers.append(Resuming()) or workers[-1], **settings)

    promoted = [trial for each in workers for trial in each.trials if trial.until > 0.2]
    assert [t.checkpoint for t in promoted] == [
        repr((t.seed, t.settings, round(3 * t.until))).encode() for t in promoted
    ]
    runs = collections.Counter((record.trial, record.fidelity) for record in records["search"])
    assert set(runs.values()) == {seeds}
    assert not (tmp_path / ".paused").exists()
    summary = optuna.load_study(study_name="search", storage=f"sqlite:///{tmp_path}/study.db")
    assert len(summary.trials) == len({trial for trial, _ in runs}) == 12
    assert list(summary.best_trial.intermediate_values) == [11, 33, 100]


def test_reaching_a_threshold_sooner_is_better_and_any_miss_is_worse():
    value_of = StudySettings(objective="time_to_threshold", threshold=0.8).value_of
    ordered = [{"validation": 0.2}, {"validation": 0.79}]
    ordered += [{"validation": 0.9, "seconds_to_threshold": 500.0}, {"validation": 0.8, "seconds_to_threshold": 2.0}]
    assert (np.diff([value_of(scores) for scores in ordered]) > 0).all()
