import math

import numpy as np
import pytest
import torch
from botorch.test_functions import Branin, Hartmann
from scipy.spatial.distance import pdist

from bodqn_tuner.search import from_optuna, importance
from bodqn_tuner.search.finalists import finalists
from bodqn_tuner.search.gp_ucb import GpUcb
from bodqn_tuner.search.methods import RUNGS, Observation, continuation, latest
from bodqn_tuner.search.multi_fidelity import MultiFidelity
from bodqn_tuner.search.one_at_a_time import OneAtATime
from bodqn_tuner.search.space import Range, Space

LINE = Space({"x": Range(low=0, high=1)})
CUBE = Space({name: Range(low=0, high=1) for name in "xyz"})


def history(xs, values):
    return [Observation(i, {"x": float(x)}, float(v)) for i, (x, v) in enumerate(zip(xs, values, strict=True))]


def run(method, function, budget, seen=(), cost=lambda point: 1.0):
    """Return the history once `budget` whole trials' worth of training has been spent."""
    seen, spent = list(seen), 0.0
    while spent < budget - 1e-9:
        proposal = method.promote(seen, [], spent / budget) or method.propose(seen, [], spent / budget)
        if proposal is None:
            break
        point, _, fidelity, trial = proposal
        spent += fidelity - (0 if trial is None else latest(seen)[trial].fidelity)
        trial = len(latest(seen)) if trial is None else trial
        seen.append(Observation(trial, point, function(point, fidelity), fidelity, fidelity * cost(point)))
    return seen


def bowl(point, fidelity=1.0):
    return fidelity - sum((value - 0.3) ** 2 for value in point.values())


@pytest.mark.parametrize("function", [Branin(negate=True), Hartmann(dim=3, negate=True)], ids=["Branin", "Hartmann"])
def test_gp_ucb_beats_random_search(function):
    space = Space({f"x{i}": Range(low=low, high=high) for i, (low, high) in enumerate(function.bounds.T.tolist())})

    def regret(method):
        seen = run(method, lambda point, _: function(torch.tensor([[*point.values()]], dtype=torch.float64)).item(), 25)
        return function.optimal_value - max(o.value for o in seen)

    ours = [regret(GpUcb(space, seed, initial_trials=6, patience=99)) for seed in range(3)]
    assert np.median(ours) < np.median([regret(from_optuna.random_search(space, seed)) for seed in range(21)]) / 4


@pytest.mark.parametrize("method", [MultiFidelity(CUBE, 0, 8, 99), from_optuna.tpe(CUBE, 0, True)], ids=["ours", "TPE"])
def test_weak_trials_stop_early_and_strong_ones_climb_every_rung(method):
    seen = run(method, bowl, 9)
    trials = latest(seen).values()
    whole, stopped = ([bowl(o.point) for o in trials if o.fidelity == rung] for rung in (RUNGS[-1], RUNGS[0]))
    assert np.mean(whole) > np.mean(stopped)
    for last in trials:
        assert [o.fidelity for o in seen if o.trial == last.trial] == [rung for rung in RUNGS if rung <= last.fidelity]


def test_multi_fidelity_finds_in_six_whole_trials_what_random_search_does_not_in_24():
    def regret(method, budget):
        return 1 - bowl(finalists(run(method, bowl, budget), CUBE, 1)[0].point)

    assert regret(MultiFidelity(CUBE, 0, 8, 99), 6) < np.median(
        [regret(from_optuna.random_search(CUBE, s), 24) for s in range(5)]
    )


def test_short_runs_do_not_pile_up_in_a_corner_that_they_favour():
    def score(point, fidelity):
        luck = np.random.default_rng(np.float64([*point.values(), fidelity]).view(np.uint64)).normal(0, 0.2)
        return luck + (point["x"] + point["y"] if fidelity < 1 else 2 - abs(point["x"] - 0.8) - abs(point["y"] - 0.8))

    trials = list(latest(run(MultiFidelity(CUBE, 0, 8, 99), score, 10)).values())[8:]
    assert pdist(CUBE.encode([o.point for o in trials]), "chebyshev").min() >= 0.05


def test_a_batch_takes_up_each_paused_trial_once_and_none_that_runs():
    method = MultiFidelity(LINE, 0, 8, 99)
    seen = [o._replace(fidelity=RUNGS[0]) for o in history(np.arange(11) / 10, -np.abs(np.arange(11) - 5))]
    resumed = [p.trial for p in method.propose_many(seen, [continuation(seen[5])], 0.5, 8) if p.origin == "promoted"]
    assert len(set(resumed) - {5}) == len(resumed) > 3


def test_multi_fidelity_prefers_the_cheaper_of_equally_good_settings():
    seen = run(MultiFidelity(CUBE, 0, 8, 99), lambda p, f: f - (p["x"] - 0.3) ** 2, 5, cost=lambda p: 50 ** p["y"])
    assert np.median([o.point["y"] for o in list(latest(seen).values())[8:]]) < 0.25


def test_an_earlier_study_guides_the_first_proposals_though_its_scores_were_higher():
    earlier = run(from_optuna.random_search(CUBE, 0), lambda point, _: bowl(point) + 0.3, 40)
    warm, cold = (run(GpUcb(CUBE, 1, 2, 99, given), bowl, 5) for given in (earlier, ()))
    assert 1 - max(o.value for o in warm) < (1 - max(o.value for o in cold)) / 3


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: from_optuna.random_search(CUBE, 0),
        lambda seed: from_optuna.grid_search(CUBE, 0, 27),
        lambda seed: from_optuna.tpe(CUBE, seed, True),
        lambda seed: from_optuna.gp_sampler(CUBE, seed),
        lambda seed: OneAtATime(CUBE, dict.fromkeys("xyz", 0.95)),
    ],
    ids=["random", "grid", "tpe", "optuna-gp", "one-at-a-time"],
)
def test_a_method_resumes_from_its_history_with_failures_in_it_and_repeats_nothing(make):
    def function(point, fidelity):
        return -math.inf if point["x"] > 0.8 else bowl(point, fidelity)

    seen = run(make(1), function, 6, run(make(0), function, 6))
    points = [tuple(o.point.values()) for o in latest(seen).values()]
    assert len(set(points)) == len(points) >= 12


def test_a_grid_is_tried_whole_and_then_ends():
    space = Space({"rate": Range(low=1e-3, high=0.1, log=True, levels=3), "n": Range(low=1, high=2, integer=True)})
    points = sorted(tuple(o.point.values()) for o in run(from_optuna.grid_search(space, 0, 9), bowl, 99))
    np.testing.assert_allclose(points, [(rate, n) for rate in (1e-3, 1e-2, 0.1) for n in (1, 2)])


def test_one_at_a_time_carries_each_sweeps_best_into_the_next():
    seen = run(OneAtATime(CUBE, dict.fromkeys("xyz", 0.95)), bowl, 99)
    assert len(seen) == 16
    assert [o.point["y"] for o in seen[:6]] == [0.95] * 6
    assert [o.point["x"] for o in seen[6:]] == pytest.approx([0.3] * 10)
    assert max(seen, key=lambda o: o.value).point == pytest.approx(dict.fromkeys("xyz", 0.3))


@pytest.mark.parametrize("seed", range(3))
def test_both_measures_recover_the_order_of_known_importances(seed):
    space, rng = Space({name: Range(low=0, high=1) for name in "cadb"}), np.random.default_rng(seed)

    def function(p, _):
        return 4 * p["a"] - 9 * (p["b"] - 0.5) ** 2 + 0.5 * math.sin(5 * p["c"]) + rng.normal(0, 0.1)

    seen = run(from_optuna.random_search(space, seed), function, 120)
    best = max(seen, key=lambda o: o.value).point
    for shares in (importance.from_posterior(seen, space, best), importance.fanova(seen, space)):
        assert sorted(shares, key=shares.get, reverse=True) == list("abcd")
        assert sum(shares.values()) == pytest.approx(1)


def test_a_pending_trial_sends_the_next_one_elsewhere():
    method, seen = GpUcb(LINE, 0, 3, 99), history([0, 0.3, 0.7, 1], [0, 1, 1.1, 0])
    first = method.propose(seen, [], 0.2)
    assert first.origin == "gp"
    assert abs(method.propose(seen, [first], 0.2).point["x"] - first.point["x"]) >= 0.05


def test_the_search_explores_early_and_exploits_late():
    xs = np.linspace(0, 0.4, 5)
    method, seen = GpUcb(LINE, 0, 3, 99), history(xs, -((xs - 0.19) ** 2))
    assert method.propose(seen, [], 0.0).point["x"] > 0.5
    assert 0.1 < method.propose(seen, [], 1.0).point["x"] < 0.35


def test_a_lucky_score_among_bad_neighbours_does_not_rank_first_and_a_failure_is_no_finalist():
    xs = np.linspace(0, 1, 30)
    values = xs.copy()
    values[5], values[12] = 5, -np.inf
    chosen = [o.trial for o in finalists(history(xs, values), LINE, 30)]
    assert (chosen[0] > 25, 12 in chosen) == (True, False)


@pytest.mark.parametrize("seed", range(3))
def test_wild_early_scores_that_favour_other_settings_do_not_choose_the_winner(seed):
    rng, seen = np.random.default_rng(seed), []
    for trial, x in enumerate(np.linspace(0, 1, 41).tolist()):
        scores = rng.normal([1500 * (x - 1), 1500 * (x - 1), 100 - 100 * x], [150, 100, 5])
        rungs = 3 if trial >= 28 and trial % 2 == 0 else 1
        seen += [Observation(trial, {"x": x}, score, rung) for score, rung in zip(scores[:rungs], RUNGS, strict=False)]
    assert finalists(seen, LINE, 1)[0].trial == 28


def test_convergence_is_a_run_of_trials_with_no_new_best():
    method, seen = GpUcb(LINE, 0, initial_trials=2, patience=3), history(np.arange(6) / 6, [1, 2, 3, 1, 2, 3])
    assert [method.propose(seen[:count], [], 0.5) is None for count in (0, 5, 6)] == [False, False, True]


def test_log_scales_and_integers_are_spread_evenly_and_round_trip():
    space = Space({"rate": Range(low=1e-5, high=1e-1, log=True), "depth": Range(low=1, high=3, integer=True)})
    assert space.decode(np.array([0.5, 0.5])) == {"rate": pytest.approx(1e-3), "depth": 2}
    units = np.tile((np.arange(300)[:, None] + 0.5) / 300, 2)
    points = [space.decode(unit) for unit in units]
    assert np.bincount([point["depth"] for point in points]).tolist() == [0, 100, 100, 100]
    np.testing.assert_allclose(space.encode(points), space.snap(units))


@pytest.mark.parametrize("kind", [GpUcb, MultiFidelity])
def test_a_batch_is_spread_out_and_better_than_chance(kind):
    method = kind(CUBE, 0, initial_trials=20, patience=99)
    first = method.propose_many([], [], 0.0, 40)
    seen = [Observation(i, p.point, bowl(p.point)) for i, p in enumerate(first)]
    batch = method.propose_many(seen, [], 0.5, 60)
    assert ({p.origin for p in first}, {p.origin for p in batch}, len(batch)) == ({"initial"}, {"gp"}, 60)
    assert pdist(CUBE.encode([p.point for p in batch]), "chebyshev").min() >= 0.05
    assert np.median([bowl(p.point) for p in batch]) > np.quantile([o.value for o in seen], 0.75)


def test_optunas_gp_proposes_whole_numbers_of_a_long_range():
    space = Space({"n": Range(low=10, high=10**6, log=True, integer=True)})
    seen = run(from_optuna.gp_sampler(space, 0), lambda point, _: -abs(math.log10(point["n"]) - 3), 14)
    assert {type(o.point["n"]) for o in seen} == {int}
    assert max(o.value for o in seen) > -0.2
