"""The main paper's results under its own protocol, the `paper` preset. It resumes.

    paper.py DIR [TRIALS [SEED]]

Each method searches with the same number of trials. Its winner then trains for 200 episodes on each task, and that last
network drives with no guide or shield.
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import common  # noqa: F401
from bodqn_tuner.agents.dqn import Dqn
from bodqn_tuner.agents.learner import Experience
from bodqn_tuner.agents.navigation_task import NavigationTask
from bodqn_tuner.agents.scores import training_scores
from bodqn_tuner.cli.display import print_table
from bodqn_tuner.config import TrainConfig, TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.evaluation.evaluate import BARE, Batch, run_batch
from bodqn_tuner.opening import open_study
from bodqn_tuner.presets import UNTUNED
from bodqn_tuner.search import importance
from bodqn_tuner.search.space import Space
from bodqn_tuner.sim.task import SUCCESS
from bodqn_tuner.study.search import history_of
from bodqn_tuner.study.study import Study
from bodqn_tuner.study.trial import RUN_TRIAL
from bodqn_tuner.study.workers import LocalWorkers, usable_cores
from bodqn_tuner.worlds.courses import Split
from bodqn_tuner.worlds.places import Place
from bodqn_tuner.worlds.tasks import TASKS

METHODS, NOISES, LAYOUTS = ("bo", "grid", "random"), (0.0, 0.1, 0.2, 0.3), 100


def search(config, folder, workers):
    """Return the winner and the importances."""
    with open_study(config, folder) as (config, store):
        space = Space(config.space)
        study = Study(config, space, store, workers, config.make_trial, lambda _: None, time.monotonic())
        study.search({})
        winner, history = study.confirm(), history_of(store.records["search"], 1)
    measures = {
        "posterior": importance.from_posterior(history, space, winner),
        "fanova": importance.fanova(history, space),
    }
    return winner, measures


def train_and_drive(config, settings, task):
    sections = config.sections(settings)
    run = TrainConfig(environment=sections["environment"] | {"tasks": task}, learner=sections["learner"])
    navigation, seen = NavigationTask(run.environment), {}
    learner = Dqn(env := Experience(navigation.env, config.seed), run.learner, config.seed)
    while len(env.episodes) < config.trial.episodes:
        seen[int(navigation.env.episodes["course"][0])] = None
        learner.step(len(env.episodes) / config.trial.episodes)
    policy = navigation.export(learner.policy_network(), {})

    def success(indices, **conditions):
        episodes = run_batch(Batch(policy, Place(task), replace(BARE, **conditions), indices))
        return float(np.mean([episode.outcome == SUCCESS for episode in episodes]))

    return {
        "convergence": training_scores(env.episodes).get("episodes_to_convergence"),
        "seen": success(list(seen)[-LAYOUTS:], split=Split.TRAINING),
        "new": [success(range(LAYOUTS), noise=noise) for noise in NOISES],
    }


def main(folder, trials="16", seed="0"):
    torch.set_flush_denormal(True)
    folder, options = Path(folder), {"trials": int(trials), "seed": int(seed), "finalists": 1, "minutes": 10**5}
    configs = {method: load(TuneConfig, None, options | {"method": method}, "paper") for method in METHODS}
    with LocalWorkers(RUN_TRIAL, usable_cores()) as workers:
        found = {method: search(config, folder / method, workers) for method, config in configs.items()}
    rows = []
    for name, settings in ({method: winner for method, (winner, _) in found.items()} | {"untuned": UNTUNED}).items():
        if not (path := folder / f"{name}.json").exists():
            path.write_text(json.dumps({task: train_and_drive(configs["bo"], settings, task) for task in TASKS}))
        tasks = json.loads(path.read_text())
        new, seen = (np.mean([result[key] for result in tasks.values()], 0) for key in ("new", "seen"))
        rates = [*new, tasks["cluttered_space"]["new"][0], seen, new[0] / seen if seen else np.nan]
        rows.append(
            [name, *(f"{rate:.0%}" for rate in rates), ", ".join(str(t["convergence"]) for t in tasks.values())]
        )
    header = ["", *(f"noise {noise}" for noise in NOISES), "in clutter", "seen layouts", "retention", "convergence"]
    print_table(header, rows)
    for method, (winner, measures) in found.items():
        rows = [[name, f"{winner[name]:.3g}", *(f"{m[name]:.2f}" for m in measures.values())] for name in winner]
        print_table([method, "winner", *measures], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
