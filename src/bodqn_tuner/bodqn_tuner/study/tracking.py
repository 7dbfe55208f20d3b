"""Tracking a study as one run in Weights & Biases, if its settings name a project."""

import contextlib
import uuid
from collections.abc import Iterator
from typing import Any

from bodqn_nav.errors import InputError, Unavailable
from bodqn_tuner.study.settings import StudySettings
from bodqn_tuner.study.store import Record, Stage, Store


def import_wandb() -> Any:
    try:
        import wandb
    except ImportError:
        raise Unavailable("tracking needs Weights & Biases; run pip install 'bodqn[wandb]'") from None
    return wandb


class Tracker:
    def __init__(self, run: Any = None) -> None:
        self._run = run

    def add(self, stage: Stage, record: Record) -> None:
        if self._run:
            values = {name: getattr(record, name) for name in ("trial", "fidelity", "value", "cost", "finished_at")}
            self._run.log({f"{stage}/{name}": value for name, value in (record.point | record.scores | values).items()})

    def conclude(self, scores: dict[str, Any]) -> None:
        if self._run:
            self._run.summary.update({"test": scores})


@contextlib.contextmanager
def tracking(settings: StudySettings, store: Store) -> Iterator[Tracker]:
    if not settings.wandb:
        yield Tracker()
        return
    wandb = import_wandb()
    if "wandb_run" not in store.notes:
        store.note("wandb_run", uuid.uuid4().hex)
    try:
        run = wandb.init(
            project=settings.wandb,
            name=store.folder.resolve().name,
            id=store.notes["wandb_run"],
            resume="allow",
            dir=store.folder,
            config=store.notes["settings"],
            settings=wandb.Settings(silent=True, console="off"),
        )
    except wandb.Error as error:
        raise InputError(f"Weights & Biases: {error}; run 'wandb login', or set WANDB_MODE=offline") from None
    with run:
        yield Tracker(run)
