"""What a GPU gains.

rate [WAVES]    trials per hour on the GPU and on one core, with random settings and with the defaults
study DIR       a study of 1,000 trials, with its start-up, its final training and its tests
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import common  # noqa: F401
from bodqn_tuner.batched.dispatch import on_device
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.folder import SCORES, read_json
from bodqn_tuner.search.space import Space
from bodqn_tuner.study.runner import Task, run_all
from bodqn_tuner.study.trial import RUN_TRIAL, Budget
from bodqn_tuner.study.workers import LocalWorkers, usable_cores

CONFIG = TuneConfig()
BUDGET = Budget(steps=CONFIG.trial.steps)
ON_CPU = 48


def run(dispatcher, points, budget=BUDGET):
    tasks = [Task(seed, CONFIG.make_trial(point, seed, budget)) for seed, point in enumerate(points)]
    results = {task.tag: event.value for task, event in run_all(dispatcher, tasks) if event.kind == "done"}
    return [results[seed] for seed in range(len(points))]


def rate(waves="4"):
    """The GPU is timed by the clock. A core is timed by its trials' own costs, on half of the cores at once."""
    space, rng, short = Space(CONFIG.space), np.random.default_rng(0), Budget(steps=2000)
    with on_device("cuda") as gpu, LocalWorkers(RUN_TRIAL, max(usable_cores() // 2, 1)) as cores:
        count = int(waves) * gpu.size // 2
        kinds = {
            "random": [space.decode(unit) for unit in rng.random((count, len(CONFIG.space)))],
            "default": [CONFIG.defaults()] * count,
        }
        for dispatcher in (gpu, cores):  # so that every worker has compiled its kernels and drawn its worlds
            run(dispatcher, [{}] * dispatcher.size, short)
        for kind, points in kinds.items():
            began = time.monotonic()
            ours, per_hour = run(gpu, points), 3600 * count / (time.monotonic() - began)
            theirs = run(cores, points[:ON_CPU])
            per_core = 3600 / np.mean([result.cost for result in theirs])
            scores = [np.mean([r.scores.get("validation", 0) for r in each[:ON_CPU]]) for each in (ours, theirs)]
            print(f"{kind}: {per_hour:.0f} an hour, and {per_core:.0f} on a core: {per_hour / per_core:.0f} times")
            print(f"  the same {ON_CPU} trials score {scores[0]:.3f} on the GPU and {scores[1]:.3f} on the CPU")


def study(folder, *options):
    began = time.monotonic()
    command = ["tune", "--device", "cuda", "--trials", "1000", "--minutes", "5", "--out", folder, *options]
    subprocess.run([sys.executable, "-m", "bodqn_tuner", *command], check=True)
    print(f"{time.monotonic() - began:.0f} s, with {read_json(Path(folder) / SCORES)['bare']['success_rate']:.1%} bare")


if __name__ == "__main__":
    {"rate": rate, "study": study}[sys.argv[1]](*sys.argv[2:])
