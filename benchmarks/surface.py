"""Every search method, through the study's own code, on a surface fitted to the real curves of `curves.py`.

A small ensemble of neural networks gives each rung's mean score and cost, so no method's own model is the truth. Each
run adds the residuals of a real curve of about the same score, scaled to the noise that repeated seeds showed. A
winner's score is the surface's mean, which no method gets to see.

    surface.py [REPEATS [METHOD:SECONDS ...]]
"""

import functools
import heapq
import itertools
import math
import sys
import tempfile
import time
from collections import defaultdict
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from scipy.special import expit, logit
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPRegressor

import common  # noqa: F401
import curves
from bodqn_tuner.compare import median_interval
from bodqn_tuner.search.methods import RUNGS
from bodqn_tuner.study.settings import MOST_TRIALS, StudySettings
from bodqn_tuner.study.study import Study
from bodqn_tuner.study.trial import Result, Trial
from bodqn_tuner.study.workers import Event, usable_cores

SPACE = curves.SPACE
SECONDS = 480
"""Of one worker, which is about what the search of a default study has."""
RUNS = [("multi-fidelity", SECONDS / share) for share in (4, 2)]
RUNS += [(method, SECONDS) for method in ("random", "grid", "tpe", "optuna-gp", "bo")]
NEIGHBOURS = 30
FLOOR, CEILING = -0.05, 0.92
"""Scores are fitted as logits between these. None of the recorded curves ends above 0.91."""


class Surface:
    def __init__(self, rows):
        units = SPACE.encode([curves.point_of(row) for row in rows])
        self.logits = logit((rows[:, -6:-3] - FLOOR) / (CEILING - FLOOR))
        targets = np.hstack([self.logits, np.log(rows[:, [-3, -2, -1, -7]])])
        options = {"activation": "tanh", "solver": "lbfgs", "alpha": 1.0, "max_iter": 300}
        self._networks = [
            MLPRegressor(hidden_layer_sizes=(32, 32), random_state=s, **options).fit(2 * units - 1, targets)
            for s in range(4)
        ]
        groups = defaultdict(list)
        for unit, logits in zip(units, self.logits, strict=True):
            groups[unit.round(4).tobytes()].append(logits)
        differences = np.array(
            [(b - a) / math.sqrt(2) for runs in groups.values() for a, b in itertools.pairwise(runs)]
        )
        self.noise = np.sqrt((differences**2).mean(0)) if len(differences) else np.zeros(len(RUNGS))
        fitted = self.means(units)[:, :3]
        self._levels, self._residuals = (
            fitted[:, -1],
            (self.logits - fitted) * self.noise / (self.logits - fitted).std(0),
        )

    def means(self, units):
        return np.mean([network.predict(2 * units - 1) for network in self._networks], 0)

    def curve(self, point, seed=None):
        """Return the score and the cost of each rung, and last the cost with no pause: their means, or one seed's."""
        logits, costs = np.split(self.means(SPACE.encode([point]))[0], [3])
        if seed is not None:
            alike = np.argsort(np.abs(self._levels - logits[-1]))[:NEIGHBOURS]
            logits = logits + self._residuals[np.random.default_rng(seed).choice(alike)]
        return as_score(logits), np.exp(costs)


def as_score(logits):
    return (expit(logits) * (CEILING - FLOOR) + FLOOR).clip(0)


@functools.cache
def surface():
    return Surface(curves.read())


class Workers:
    """A dispatcher whose clock is moved on by the cost of each run."""

    def __init__(self, size):
        self.size, self.now, self._running = size, 0.0, []

    def submit(self, key, trial):
        (scores, costs), rung = surface().curve(trial.settings, trial.seed), RUNGS.index(trial.until)
        cost = costs[rung] if trial.checkpoint or not rung else costs[-1] if trial.until == 1 else costs[:2].sum()
        result = Result({"validation": scores[rung]}, cost=cost, checkpoint=b"." if trial.until < 1 else None)
        heapq.heappush(self._running, (self.now + cost, key, result))

    def poll(self, timeout):
        self.now, key, result = heapq.heappop(self._running)
        return [Event(key, "done", result)]


class Notebook:
    """A store that keeps nothing on disk."""

    def __init__(self, folder):
        self.folder, self.notes, self.records = folder, {}, defaultdict(list)

    def add(self, stage, record):
        self.records[stage].append(record)

    def note(self, name, value):
        self.notes[name] = value

    def sum_up(self, *_, **__):
        pass


def study(method, seconds, seed, trials=MOST_TRIALS):
    """Return the winner's true score, and the tuner's own seconds."""
    workers = Workers(2)
    settings = StudySettings(
        method=method, seed=seed, minutes=seconds / workers.size / 60, trials=None if method == "grid" else trials
    )
    equal = {"stages_end": (1, 1, 1), "finalists": 1, "try_defaults": False, "patience": MOST_TRIALS}
    began = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        arguments = (Notebook(Path(folder)), workers, lambda *given: Trial({}, "", *given), lambda _: None, 0.0)
        running = Study(settings.model_copy(update=equal), SPACE, *arguments)
        running.clock = lambda: workers.now
        running.search({})
        return surface().curve(running.confirm())[0][-1], time.process_time() - began


def describe():
    rows, errors = curves.read(), []
    for fitted, held_out in KFold(5, shuffle=True, random_state=0).split(rows):
        units = SPACE.encode([curves.point_of(row) for row in rows[held_out]])
        errors += list(Surface(rows[fitted]).means(units)[:, :3] - surface().logits[held_out])
    print(f"{len(rows)} curves. By rung, in logits: held-out error {np.std(errors, 0).round(2)},", end=" ")
    noise, spread = surface().noise, surface().logits.std(0)
    print(f"of which seeds explain {noise.round(2)}; spread {spread.round(2)}")


def main(repeats="30", *names):
    runs = [(name.partition(":")[0], float(name.partition(":")[2])) for name in names] or RUNS
    surface() if names else describe()
    with Pool(usable_cores()) as pool:
        for method, seconds in runs:
            scores, own = np.transpose(pool.starmap(study, [(method, seconds, seed) for seed in range(int(repeats))]))
            low, high = median_interval(scores)
            print(f"{method}, {seconds:.0f} s: median {np.median(scores):.3f} ({low:.3f}-{high:.3f}), ", end="")
            print(f"mean {scores.mean():.3f}; the tuner's own time {own.mean():.1f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
