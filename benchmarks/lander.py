"""Our multi-fidelity search beside SMAC3's and plain BO, on examples/lunar_lander.yaml. It resumes.

    lander.py DIR [REPEATS [METHOD ...]]

Each search has one core for the file's minutes, and two run at once where there are two cores. All run the same trials,
and their winners get the same test.
"""

import json
import logging
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from ConfigSpace import ConfigurationSpace, Float
from smac import MultiFidelityFacade, Scenario

import common  # noqa: F401
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.cli.display import print_table
from bodqn_tuner.compare import compare
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.opening import open_study
from bodqn_tuner.search.methods import RUNGS
from bodqn_tuner.search.space import Space
from bodqn_tuner.study.study import Study
from bodqn_tuner.study.trial import RUN_TRIAL, Budget
from bodqn_tuner.study.workers import LocalWorkers, usable_cores

STUDY = Path(__file__).parents[1] / "examples" / "lunar_lander.yaml"
INITIAL_TRIALS = 16
"""As many as ours. With SMAC's own 30, the time would end before its model was asked."""
TEST_SEEDS = 5
"""One winner's returns can be 200 apart on two seeds."""


def search_with_smac(config, folder):
    def cost(point, seed, budget):
        result = run_trial(config.make_trial(dict(point), seed, Budget(steps=round(budget))))
        return np.inf if result.failure else -result.scores["validation"]

    config.check()
    space = ConfigurationSpace(seed=config.seed)
    space.add([Float(name, (r.low, r.high), log=r.log) for name, r in config.space.items()])
    scenario = Scenario(
        space,
        output_directory=folder / "smac",
        walltime_limit=60 * config.minutes,
        n_trials=10_000,
        min_budget=np.floor(RUNGS[0] * config.trial.steps),
        max_budget=config.trial.steps,
        crash_cost=1000.0,
        seed=config.seed,
    )
    design = MultiFidelityFacade.get_initial_design(scenario, n_configs=INITIAL_TRIALS)
    smac = MultiFidelityFacade(scenario, cost, initial_design=design, overwrite=True, logging_level=logging.ERROR)
    began = time.monotonic()
    winner, seconds = {name: float(value) for name, value in smac.optimize().items()}, time.monotonic() - began
    return {"seconds": seconds, "trials": len(smac.runhistory.get_configs()), "settings": winner}


def run(folder, method, repeat):
    config, own = load(TuneConfig, STUDY, {"seed": repeat, "baseline": False}), folder / f"{method}-{repeat}"
    if method != "smac":
        return compare(config, own, [method], 1, 1, id, test_seeds=TEST_SEEDS)["methods"][method]["repeats"][0]
    if not (path := own.with_suffix(".json")).exists():
        path.write_text(json.dumps(search_with_smac(config, own)))
    result = json.loads(path.read_text())
    with LocalWorkers(RUN_TRIAL, 1) as workers, open_study(config, own) as (config, store):
        study = Study(config, Space(config.space), store, workers, config.make_trial, id, time.monotonic())
        tests = study.test(result["settings"], config.final, TEST_SEEDS)
    return result | {"score": np.mean([record.scores["test"] for record in tests])}


def main(folder, repeats="3", *methods):
    methods = methods or ("multi-fidelity", "smac", "bo")
    with ProcessPoolExecutor(usable_cores()) as pool:
        jobs = {(m, i): pool.submit(run, Path(folder), m, i) for i in range(int(repeats)) for m in methods}
    rows = []
    for method in methods:
        results = [jobs[method, i].result() for i in range(int(repeats))]
        each = [", ".join(f"{result[key]:.0f}" for result in results) for key in ("score", "trials", "seconds")]
        rows.append([method, f"{np.median([result['score'] for result in results]):.0f}", *each])
    print_table(["test return", "median", "each repeat", "settings tried", "seconds"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
