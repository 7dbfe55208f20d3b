import numpy as np
import pytest
import torch
from botorch.test_functions import Branin, Hartmann

from bodqn_tuner.search.gp_ucb import GpUcb
from bodqn_tuner.search.methods import History, RandomSearch
from bodqn_tuner.search.space import Range, Space

LINE = Space({"x": Range(low=0, high=1)})


def history(xs, values):
    return History([{"x": float(x)} for x in xs], np.array(values, float))


@pytest.mark.parametrize("function", [Branin(negate=True), Hartmann(dim=3, negate=True)], ids=["Branin", "Hartmann"])
def test_gp_ucb_beats_random_search(function):
    space = Space({f"x{i}": Range(low=low, high=high) for i, (low, high) in enumerate(function.bounds.T.tolist())})

    def regret(method, trials=25):
        points, values = [], []
        for trial in range(trials):
            points.append(method.propose(History(points, np.array(values)), [], trial / trials).point)
            values.append(function(torch.tensor([list(points[-1].values())], dtype=torch.float64)).item())
        return function.optimal_value - max(values)

    ours = [regret(GpUcb(space, seed, initial_trials=6, patience=99)) for seed in range(3)]
    assert np.median(ours) < np.median([regret(RandomSearch(space, seed)) for seed in range(21)]) / 4


def test_a_pending_trial_sends_the_next_one_elsewhere():
    method, seen = GpUcb(LINE, 0, 3, 99), history([0, 0.3, 0.7, 1], [0, 1, 1.1, 0])
    first = method.propose(seen, [], 0.2)
    assert first.origin == "gp"
    assert abs(method.propose(seen, [first.point], 0.2).point["x"] - first.point["x"]) >= 0.05


def test_the_search_explores_early_and_exploits_late():
    xs = np.linspace(0, 0.4, 5)
    method, seen = GpUcb(LINE, 0, 3, 99), history(xs, -((xs - 0.19) ** 2))
    assert method.propose(seen, [], 0.0).point["x"] > 0.5
    assert 0.1 < method.propose(seen, [], 1.0).point["x"] < 0.35


def test_a_lucky_score_among_bad_neighbours_does_not_rank_first_and_a_failure_ranks_last():
    xs = np.linspace(0, 1, 30)
    values = xs.copy()
    values[5], values[12] = 5, -np.inf
    merits = GpUcb(LINE, 0, 3, 99).merits(history(xs, values))
    assert (merits.argmax() > 25, merits.argmin()) == (True, 12)


def test_convergence_is_a_run_of_trials_with_no_new_best():
    method = GpUcb(LINE, 0, initial_trials=2, patience=3)
    assert [method.converged(history(range(n), [1, 2, 3, 1, 2, 3][:n])) for n in (0, 5, 6)] == [False, False, True]


def test_log_scales_and_integers_are_spread_evenly_and_round_trip():
    space = Space({"rate": Range(low=1e-5, high=1e-1, log=True), "depth": Range(low=1, high=3, integer=True)})
    assert space.decode(np.array([0.5, 0.5])) == {"rate": pytest.approx(1e-3), "depth": 2}
    units = np.tile((np.arange(300)[:, None] + 0.5) / 300, 2)
    points = [space.decode(unit) for unit in units]
    assert np.bincount([point["depth"] for point in points]).tolist() == [0, 100, 100, 100]
    np.testing.assert_allclose(space.encode(points), space.snap(units))
