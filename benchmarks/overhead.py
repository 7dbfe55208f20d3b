"""The tuner's own time: in a default study (`study DIR`), and for one suggestion at 500 trials (`suggestions`)."""

import sys
import time
from pathlib import Path

import numpy as np

import common  # noqa: F401
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.search.methods import Observation, latest
from bodqn_tuner.search.space import Space
from bodqn_tuner.study.choice import make_method
from bodqn_tuner.study.trial import RUN_TRIAL
from bodqn_tuner.study.workers import LocalWorkers, usable_cores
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


def suggestions():
    from surface import surface

    config = TuneConfig(method="multi-fidelity", patience=TRIALS)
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


if __name__ == "__main__":
    {"study": study, "suggestions": suggestions}[sys.argv[1]](*sys.argv[2:])
