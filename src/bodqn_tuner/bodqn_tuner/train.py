"""`bodqn train`: one training run that resumes from its folder."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bodqn_nav.errors import InputError
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.config import TrainConfig
from bodqn_tuner.folder import POLICY, claim, refuse_changes, write_atomically
from bodqn_tuner.study.trial import Progress, Result

RECORD, CHECKPOINT = "training.json", "checkpoint.npz"


def train(config: TrainConfig, folder: Path, show: Callable[[Progress], None] = lambda _: None) -> Result:
    """Train to the end of the budget, and write the policy that did best on the validation worlds."""
    config = config.starting_from(config.read_start())
    config.check()
    identity, checkpoint = config.identity(), folder / CHECKPOINT
    with claim(folder, RECORD):
        if checkpoint.exists():
            refuse_changes(folder, _stored_identity(folder), identity)
        write_atomically(folder / RECORD, json.dumps(identity, indent=2).encode())

        def report(progress: Progress) -> None:
            if progress.checkpoint:
                write_atomically(checkpoint, progress.checkpoint)
            show(progress)

        trial = config.make_trial({}, config.seed, config.budget)
        saved = checkpoint.read_bytes() if checkpoint.exists() else None
        result = run_trial(replace(trial, keep=True, checkpoint=saved), report)
        if not (result.policy and result.checkpoint):
            raise InputError(f"{result.failure}; try a lower learner.learning_rate")
        write_atomically(checkpoint, result.checkpoint)
        write_atomically(folder / POLICY, result.policy)
        return result


def _stored_identity(folder: Path) -> object:
    try:
        return json.loads((folder / RECORD).read_bytes())
    except ValueError:
        raise InputError(f"{folder / RECORD}: damaged") from None
