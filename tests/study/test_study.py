import time

import numpy as np
import optuna
import pytest

from bodqn_nav.errors import InputError
from bodqn_tuner.search.methods import RandomSearch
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


def run(folder, score, **settings):
    if not (folder / "study.db").exists():
        Store.create(folder, {})
    store, settings = Store(folder), StudySettings(**{"trials": 12} | settings)

    def make_trial(point, seed, budget):
        return Trial({}, "toy", point, seed, budget)

    study = Study(settings, SPACE, store, AtOnce(score), make_trial, lambda _: None, time.monotonic())
    study.search(RandomSearch(SPACE, 0))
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
