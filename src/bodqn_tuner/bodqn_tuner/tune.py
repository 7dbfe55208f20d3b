"""`bodqn tune`: a study of the DQN on the navigation task, from its settings to its folder of results."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.agents.settings import for_longer_training
from bodqn_tuner.config import UNTUNED, TrainConfig, TuneConfig
from bodqn_tuner.evaluation.comparison import compare_on_test_worlds
from bodqn_tuner.folder import BEST, POLICY, SCORES, UNTUNED_POLICY, claim, refuse_changes, write_atomically
from bodqn_tuner.schema import to_yaml
from bodqn_tuner.search.methods import Method, RandomSearch
from bodqn_tuner.search.space import Space
from bodqn_tuner.study import store
from bodqn_tuner.study.study import Status, Study
from bodqn_tuner.study.workers import LocalWorkers


def tune(
    config: TuneConfig,
    folder: Path,
    workers: int,
    show: Callable[[Status], None] = lambda _: None,
    started: float | None = None,
) -> dict[str, Any]:
    """Run or resume a study, and return its test scores. Its clock starts at `started`, in `time.monotonic`."""
    started = started or time.monotonic()
    config.environment.check()
    with claim(folder, store.FILE):
        if not (folder / store.FILE).exists():
            store.Store.create(folder, {"settings": config.identity()})
        stored = store.Store(folder)
        refuse_changes(folder, stored.notes["settings"], config.identity())

        space = Space(config.space)
        with LocalWorkers("bodqn_tuner.agents.training:run_trial", workers) as dispatcher:
            study = Study(config, space, stored, dispatcher, config.make_trial, show, started)
            study.search(_method(config, space), space.nearest(dict(config.learner)) if config.try_defaults else None)
            winner = study.confirm()
            budget, seed = study.final_budget(winner, runs=1 + config.baseline), study.final_seed()
            if not config.final and budget.steps and config.trial.steps:
                winner = for_longer_training(winner, budget.steps / config.trial.steps)
            # The baseline gets the winner's network and steps, as in the paper.
            trials = {POLICY: winner} | ({UNTUNED_POLICY: winner | UNTUNED} if config.baseline else {})
            best = TrainConfig(
                environment=config.environment,
                learner=config.learner.model_copy(update=winner),
                seed=seed,
                budget=budget.model_copy(update={"seconds": None}),
            )
            write_atomically(folder / BEST, to_yaml(best))
            study.train({name: config.make_trial(changes, seed, budget) for name, changes in trials.items()}, folder)

        if not (folder / SCORES).exists():
            scores = compare_on_test_worlds(
                PolicyFile.read(folder / POLICY),
                PolicyFile.read(folder / UNTUNED_POLICY) if config.baseline else None,
                config.environment,
                config.test_episodes,
                workers,
                lambda share: study.tell(f"testing: {share:.0%}"),
            )
            write_atomically(folder / SCORES, json.dumps(scores, indent=2).encode())
        study.tell("writing the report")
        from bodqn_tuner.report.page import write_report  # slow to import, so not before the workers start

        write_report(folder)
        return json.loads((folder / SCORES).read_bytes())


def _method(config: TuneConfig, space: Space) -> Method:
    if config.method == "random":
        return RandomSearch(space, config.seed)
    from bodqn_tuner.search.gp_ucb import GpUcb  # slow to import, so not before the workers have started

    return GpUcb(space, config.seed, config.initial_trials, config.patience)
