"""The tuner's own time.

study DIR               in a default study
suggestions [METHOD]    for each suggestion, up to 500 trials
waves [METHOD]          for a search of 1,000 trials in an H100's waves, if the trials took no time
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import common  # noqa: F401
from bodqn_tuner.batched.dispatch import Waves
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.opening import open_study
from bodqn_tuner.search.methods import RUNGS, Observation, latest
from bodqn_tuner.search.space import Space
from bodqn_tuner.study.choice import make_method
from bodqn_tuner.study.study import Study
from bodqn_tuner.study.trial import RUN_TRIAL, Result
from bodqn_tuner.study.workers import Event, LocalWorkers, usable_cores
from bodqn_tuner.tune import tune

TRIALS = 500


class TimedWorkers(LocalWorkers):
    """Notes how long the tuner is away between two polls, in which a free worker waits."""

    def __init__(self):
        super().__init__(RUN_TRIAL, usable_cores())
        self.away, self._left_at = [], None

    def poll(self, timeout):
        if self._left_at:
            self.away.append(time.perf_counter() - self._left_at)
        events = super().poll(timeout)
        self._left_at = time.perf_counter()
        return events


def study(folder, seed="0"):
    began = time.monotonic()
    with TimedWorkers() as workers:
        scores = tune(TuneConfig(seed=int(seed)), Path(folder), usable_cores(), trainers=workers)
    seconds = time.monotonic() - began
    print(f"{seconds:.0f} s, with {scores['bare']['success_rate']:.1%} bare success")
    print(f"the tuner's own work: {sum(workers.away) / seconds:.1%}; the longest wait: {max(workers.away):.2f} s")


def suggestions(name="bo"):
    from surface import surface

    config = TuneConfig(method=name, patience=TRIALS)
    method, history, seconds = make_method(config, Space(config.space), {}), [], []
    while (count := len(latest(history))) < TRIALS:
        began = time.perf_counter()
        progress = count / TRIALS
        point, _, fidelity, trial = method.promote(history, [], progress) or method.propose(history, [], progress)
        seconds.append(time.perf_counter() - began)
        trial = count if trial is None else trial
        scores, costs = surface().curve(point, trial)
        rung = round(np.log(9 * fidelity) / np.log(3))
        history.append(Observation(trial, point, scores[rung], fidelity, costs[: rung + 1].sum()))
    print(f"the longest of {len(seconds)} suggestions: {max(seconds):.2f} s; lately {np.median(seconds[-50:]):.2f} s")


class Instant:
    """Workers for waves, whose results are read off the surface."""

    size = 2

    def __init__(self):
        self._events, self.seconds = [], 0.0

    def submit(self, key, wave):
        from surface import surface

        began, results = time.perf_counter(), []
        for trial in wave:
            score = surface().curve(trial.settings, trial.seed)[0][RUNGS.index(trial.until)]
            curves = {"training_reward": [(float(step), score) for step in range(100)]}
            results.append(Result({"validation": score}, curves=curves, cost=0.05))
        self._events.append(Event(key, "done", results))
        self.seconds += time.perf_counter() - began

    def poll(self, timeout):
        return [self._events.pop(0)]


def waves(name="bo"):
    import bodqn_tuner.search.multi_fidelity  # noqa: F401
    from surface import surface

    config, workers = TuneConfig(method=name, trials=1000, finalists=1, minutes=100), Instant()
    with tempfile.TemporaryDirectory() as folder, open_study(config, Path(folder)) as (config, store):
        dispatcher, began = Waves(workers, 264, "cuda"), time.monotonic()
        running = Study(config, Space(config.space), store, dispatcher, config.make_trial, lambda _: None, began)
        running.search(config.defaults())
        seconds, score = time.monotonic() - began - workers.seconds, surface().curve(running.confirm())[0][-1]
    print(f"{len(store.records['search'])} runs in {seconds:.0f} s; the winner scores {score:.3f}")


if __name__ == "__main__":
    {"study": study, "suggestions": suggestions, "waves": waves}[sys.argv[1]](*sys.argv[2:])
