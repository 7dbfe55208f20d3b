from dataclasses import replace

import numpy as np
import pytest

from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.status import Status
from bodqn_tuner.evaluation.episode import Episode
from bodqn_tuner.evaluation.evaluate import BARE, Conditions, drive, evaluators, scores_of
from bodqn_tuner.evaluation.metrics import summarise, wilson_interval
from bodqn_tuner.sim.task import COLLISION, SUCCESS
from bodqn_tuner.worlds.places import Place
from bodqn_tuner.worlds.tasks import TASKS
from support import BURGER_POLICY

PLACES = [Place(task) for task in TASKS]


def scores(episodes, conditions, workers=None):
    return scores_of(drive(PolicyFile.read(BURGER_POLICY), PLACES, episodes, conditions, workers))


def test_wilsons_interval_matches_the_tables():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_the_metrics_worked_out_by_hand():
    poses, shortest = np.array([(0, 0, 0), (2, 1.5, 1), (4, 0, -1)]), np.array([(0, 0), (4, 0)])
    success = Episode(SUCCESS, Status.DRIVING, 30.0, 5.0, 1, poses, np.empty(0), shortest)
    result = summarise([success, success._replace(outcome=COLLISION, driven=1.0, overrides=0)])
    expected = {"success_rate": 0.5, "collision_rate": 0.5, "timeout_rate": 0, "spl": 0.4, "completion_time": 30}
    expected |= {"collision_free_distance": 3, "smoothness": 0.6, "path_deviation": 0.5, "override_share": 0.25}
    assert {name: result[name] for name in expected} == pytest.approx(expected)


def test_the_results_do_not_depend_on_the_workers():
    with evaluators(2, episodes=1000) as workers:
        assert scores(3, BARE, workers) == scores(3, BARE)


def test_the_shipped_policy_beats_a_random_one_behind_the_same_guide_and_shield():
    learned, classical, random = (scores(5, Conditions(pilot=pilot)) for pilot in ("dqn", "dwa", "random"))
    assert min(learned["success_rate"], classical["success_rate"]) >= 0.95
    assert learned["override_share"] < 0.1 < random["override_share"]
    assert learned["completion_time"] < random["completion_time"] / 1.5


def test_the_bare_policy_is_never_overridden_and_feels_the_noise():
    clean, noisy = scores(5, BARE), scores(5, replace(BARE, noise=3.0))
    assert clean["override_share"] == 0
    assert noisy["success_rate"] < 0.8 < clean["success_rate"]
