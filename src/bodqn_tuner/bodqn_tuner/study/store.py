"""`study.db`: finished runs, in Optuna's storage. Each is added in one transaction, so a kill loses none."""

import contextlib
import datetime
import math
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import optuna
import sqlalchemy
from optuna.trial import TrialState

from bodqn_nav.errors import InputError
from bodqn_tuner.folder import STUDY
from bodqn_tuner.search.from_optuna import distributions
from bodqn_tuner.search.methods import History, latest
from bodqn_tuner.search.space import Point, Space

FORMAT_VERSION = 1

Stage = Literal["search", "confirmation", "final"]
SUMMARY = "search"
STUDIES: dict[Stage, str] = {"search": "search runs", "confirmation": "confirmation", "final": "final"}


@dataclass(frozen=True)
class Record:
    """One run: a trial, on one seed, up to one rung."""

    point: Point
    origin: str
    """In the search, what proposed the point. Afterwards, the run's name."""
    seed: int
    value: float | None
    """The objective, or None if the run failed."""
    scores: dict[str, float]
    steps: int
    seconds: float
    curves: dict[str, list[tuple[float, float]]]
    failure: str | None
    finished_at: float
    """Seconds of the study's own clock, which stops while no process runs it."""
    cost: float = 0.0
    trial: int = 0
    fidelity: float = 1.0
    repeat: int = 0


class Store:
    """One Optuna study of runs for each stage, and one, "search", that sums up each trial for Optuna's own tools.

    `notes` are the attributes of the latter.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / STUDY
        if not self._path.is_file():
            raise InputError(f"{folder}: holds no {STUDY}")
        with _explained(self._path):
            self._storage = _open(self._path)
            self._summary = optuna.load_study(study_name=SUMMARY, storage=self._storage)
            self.notes: dict[str, Any] = self._summary.user_attrs
            if self.notes["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self._path}: was written by a later bodqn; upgrade to open it")
            self._studies = {
                stage: optuna.load_study(study_name=name, storage=self._storage) for stage, name in STUDIES.items()
            }
            self.records: dict[Stage, list[Record]] = {
                stage: [Record(**trial.user_attrs["run"]) for trial in study.trials]
                for stage, study in self._studies.items()
            }
            self._summed_up = {trial.user_attrs["trial"] for trial in self._summary.trials}

    @staticmethod
    def create(folder: Path, notes: dict[str, Any]) -> None:
        partial = folder / f".{STUDY}.partial"
        try:
            _remove(partial)
            with _explained(folder / STUDY):
                storage = _open(partial)
                summary, *_ = (
                    optuna.create_study(study_name=name, storage=storage, direction="maximize")
                    for name in (SUMMARY, *STUDIES.values())
                )
                for name, value in (notes | {"format_version": FORMAT_VERSION}).items():
                    summary.set_user_attr(name, value)
            storage.engine.dispose()
            partial.replace(folder / STUDY)
        finally:
            _remove(partial)

    def note(self, name: str, value: Any) -> None:
        with _explained(self._path):
            self._summary.set_user_attr(name, value)
        self.notes[name] = value

    def add(self, stage: Stage, record: Record) -> None:
        state = TrialState.FAIL if record.value is None else TrialState.COMPLETE
        trial = optuna.trial.create_trial(state=state, value=record.value, user_attrs={"run": vars(record)})
        with _explained(self._path):
            self._studies[stage].add_trial(trial)
        self.records[stage].append(record)

    def sum_up(self, history: History, space: Space, paused_too: bool) -> None:
        """Add each trial that has ended to the summary, with its rungs as intermediate values by percent."""
        for last in latest(history).values():
            failed, whole = not math.isfinite(last.value), last.fidelity == 1
            if last.trial in self._summed_up or not (failed or whole or paused_too):
                continue
            trial = optuna.trial.create_trial(
                state=TrialState.FAIL if failed else TrialState.COMPLETE if whole else TrialState.PRUNED,
                value=None if failed else last.value,
                params=last.point,
                distributions=distributions(space),
                intermediate_values={round(100 * o.fidelity): o.value for o in history if o.trial == last.trial},
                user_attrs={"trial": last.trial},
            )
            trial.datetime_start = datetime.datetime.now() - datetime.timedelta(seconds=last.cost)
            with _explained(self._path):
                self._summary.add_trial(trial)
            self._summed_up.add(last.trial)


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlalchemy.exc.DBAPIError, optuna.exceptions.StorageInternalError) as error:
        cause = getattr(error, "orig", None) or getattr(error.__cause__, "orig", error)
        raise InputError(f"{path}: {cause}") from None
    except (KeyError, TypeError):
        raise InputError(f"{path}: not a study that bodqn wrote") from None


def _remove(database: Path) -> None:
    for path in database.parent.glob(f"{database.name}*"):  # its journal too
        path.unlink()


def _open(path: Path) -> optuna.storages.RDBStorage:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # A path is not a URL: given as one, a "?" or a "%" in it would be misread.
    options = {"creator": lambda: sqlite3.connect(path, timeout=30), "poolclass": sqlalchemy.NullPool}
    return optuna.storages.RDBStorage("sqlite://", engine_kwargs=options)
