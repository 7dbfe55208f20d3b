"""The default training on five seeds. Fails unless every one learns."""

import sys

import common  # noqa: F401
from bodqn_tuner.cli.display import print_table
from bodqn_tuner.config import TrainConfig
from bodqn_tuner.study.runner import Task, run_all
from bodqn_tuner.study.workers import LocalWorkers, usable_cores


def main():
    config = TrainConfig()
    with LocalWorkers("bodqn_tuner.agents.training:run_trial", min(usable_cores(), 5)) as workers:
        events = run_all(workers, [Task(seed, config.make_trial({}, seed, config.budget)) for seed in range(5)])
        results = {task.tag: event.value for task, event in events if event.kind != "progress"}
    rates = {seed: results[seed].scores.get("success_rate", 0.0) for seed in sorted(results)}
    rows = [[str(seed), f"{rate:.1%}", f"{results[seed].seconds:.0f}"] for seed, rate in rates.items()]
    print_table(["seed", "bare success on validation worlds", "seconds"], rows)
    return min(rates.values()) < 0.85


if __name__ == "__main__":
    sys.exit(main())
