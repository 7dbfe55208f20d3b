"""`bodqn train`: one training run that resumes from its folder."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bodqn_nav.errors import InputError
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.batched.device import make_device
from bodqn_tuner.config import TrainConfig
from bodqn_tuner.folder import POLICY, TRAINING, claim, read_json, refuse_changes, write_atomically, write_json
from bodqn_tuner.study.trial import Progress, Result

CHECKPOINT = "checkpoint.npz"


def train(
    config: TrainConfig, folder: Path, show: Callable[[Progress], None] = lambda _: None, device: str | None = None
) -> tuple[TrainConfig, Result]:
    """Train to the end of the budget, and write the policy that did best in validation.

    The settings are returned as the starting policy completed them.
    """
    if device:
        config.check_for_gpu()
        make_device(device)
    config = config.starting_from(config.read_start())
    config.check()
    identity, checkpoint = config.identity(), folder / CHECKPOINT
    with claim(folder, TRAINING):
        if checkpoint.exists() or (folder / POLICY).exists():
            refuse_changes(folder, read_json(folder / TRAINING), identity)
        write_json(folder / TRAINING, identity)

        def report(progress: Progress) -> None:
            if progress.checkpoint:
                write_atomically(checkpoint, progress.checkpoint)
            show(progress)

        trial = config.make_trial({}, config.seed, config.budget)
        saved = checkpoint.read_bytes() if checkpoint.exists() else None
        result = run_trial(
            replace(
                trial, keep=True, checkpoint=saved, device=device, test=0 if config.navigation else config.test_episodes
            ),
            report,
        )
        if result.failure:
            raise InputError(f"{result.failure}; try a lower learner.learning_rate")
        for path, content in ((checkpoint, result.checkpoint), (folder / POLICY, result.policy)):
            if content:
                write_atomically(path, content)
        return config, result
