"""The rows of two papers' tables, run as trials of their examples: `tables.py crawler|grid`."""

import sys
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from scipy import stats

import common  # noqa: F401
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.cli.display import print_table
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.study.workers import usable_cores

EXAMPLES = Path(__file__).parents[1] / "examples"
CRAWLER_SEEDS, GRID_SEEDS = 30, 10
CRAWLER_ROWS = [
    (0.6, 0.8, 0.8), (0.4, 0.6, 0.1), (0.6, 0.9, 0.8), (0.6, 0.7, 0.9), (0.6, 0.6, 0.8), (0.5, 0.8, 0.8),
    (0.4, 0.6, 0.3), (0.4, 0.6, 0.9), (0.4, 0.8, 0.8), (0.4, 0.6, 0.7), (0.4, 0.9, 0.8),
]  # fmt: skip
"""Epsilon, discount and learning rate."""
GRID_BASE = {"batch_size": 64, "discount": 0.99, "replay_size": 1024, "arguments.vision": 2, "arguments.crumb": 0}
GRID_ROWS = {
    "batch_size": (32, 64, 128),
    "discount": (0.5, 0.25, 0.1),
    "replay_size": (128, 256, 512, 2048, 4096),
    "arguments.vision": (1, 3),
    "arguments.crumb": (2, 1),
}


def run(pool, config, changes, seeds):
    return pool.map(run_trial, [config.make_trial(changes, seed, config.trial) for seed in range(seeds)])


def crawler(pool):
    config = load(TuneConfig, EXAMPLES / "crawler" / "study.yaml", {})
    for positions in (2, 4):
        rows = []
        for row in CRAWLER_ROWS:
            changes = dict(zip(("exploration", "discount", "learning_rate"), row, strict=True))
            changes["arguments.positions"] = positions
            runs = [run(pool, config, changes | {"repeated": each}, CRAWLER_SEEDS) for each in (False, True)]
            plain, repeated = np.array([[result.steps for result in results] for results in runs])
            chance = stats.wilcoxon(plain, repeated).pvalue if (plain != repeated).any() else 1.0
            cells = [f"{np.mean(plain):.0f}", f"{np.mean(repeated):.0f}", f"{np.sum(repeated < plain)}"]
            rows.append([", ".join(map(str, row)), *cells, f"{np.sum(repeated > plain)}", f"{chance:.3f}"])
        print_table([f"mean steps, {positions**2} states", "plain", "repeated", "seeds won", "lost", "p"], rows)


def grid(pool):
    config, rows = load(TuneConfig, EXAMPLES / "grid_world" / "study.yaml", {}), []
    for name, level in ((name, level) for name, levels in GRID_ROWS.items() for level in levels):
        scores = [result.scores for result in run(pool, config, GRID_BASE | {name: level}, GRID_SEEDS)]
        rewards, arrivals = ([score[key] for score in scores] for key in ("reward_per_step", "success_rate"))
        rows.append([f"{name} {level}", f"{np.mean(rewards):.1f}", f"{stats.sem(rewards):.1f}", f"{sum(arrivals):.0f}"])
    print_table(["", "reward per step", "standard error", f"of {GRID_SEEDS} seeds, arrive"], rows)


if __name__ == "__main__":
    with Pool(usable_cores()) as workers:
        {"crawler": crawler, "grid": grid}[sys.argv[1]](workers)
