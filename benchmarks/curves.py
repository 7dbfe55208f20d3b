"""Record real learning curves for `surface.py`: each trial's score and cost at each rung. It appends, so it resumes.

The first settings cover the whole default space. Later ones lie about the best so far, where a tuner is decided.
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import qmc

import common  # noqa: F401
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.search.methods import RUNGS
from bodqn_tuner.search.space import Space
from bodqn_tuner.study.runner import Task, run_tasks
from bodqn_tuner.study.workers import LocalWorkers

PATH = Path(__file__).with_name("curves.csv")
CONFIG = TuneConfig()
SPACE = Space(CONFIG.space)
COLUMNS = [*SPACE.ranges, "seed", *(f"{kind}_{rung}" for kind in ("score", "cost") for rung in range(len(RUNGS)))]
COLUMNS.insert(len(SPACE) + 1, "unpaused_cost")
COVERING, NEARBY, REPEATED = 160, 140, 40


def read():
    return np.loadtxt(PATH, delimiter=",", skiprows=1, ndmin=2) if PATH.exists() else np.empty((0, len(COLUMNS)))


def point_of(row):
    return SPACE.nearest(dict(zip(SPACE.ranges, row.tolist(), strict=False)))


def curve(job, report):
    (point, seed), checkpoint, scores, costs, seconds = job, None, [], [], []
    for rung in RUNGS:
        result = run_trial(replace(CONFIG.make_trial(point, seed, CONFIG.trial), until=rung, checkpoint=checkpoint))
        checkpoint, scores, costs = result.checkpoint, [*scores, result.scores["validation"]], [*costs, result.cost]
        seconds.append(result.seconds)
    unpaused = costs[-1] + seconds[-2]  # the last rung, and only the training of those before it
    return [
        *(f"{value:.7g}" for value in point.values()),
        seed,
        round(unpaused, 2),
        *np.round(scores, 4),
        *np.round(costs, 2),
    ]


def choose(number, rows):
    rng = np.random.default_rng(number)
    if number < COVERING:
        return SPACE.decode(qmc.Sobol(len(SPACE), seed=0).random(256)[number])
    ranked = rows[np.argsort(-rows[:, COLUMNS.index("score_2")])]
    if number < COVERING + NEARBY:
        centre = SPACE.encode([point_of(ranked[rng.integers(20)])])[0]
        return SPACE.decode((centre + rng.normal(0, 0.2, len(SPACE))).clip(0, 1))
    return point_of(ranked[int(len(ranked) * rng.random() ** 2)])  # again, on a new seed, to measure the noise


def main(workers):
    def next_task(running):
        number = next(n for n in range(10**6) if n not in {*running, *read()[:, len(SPACE)]})
        return Task(number, (choose(number, read()), number)) if number < COVERING + NEARBY + REPEATED else None

    with LocalWorkers("curves:curve", workers) as pool:
        for _, event in run_tasks(pool, next_task):
            header = [] if PATH.exists() else [COLUMNS]
            with PATH.open("a", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows([*header, event.value])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2)
