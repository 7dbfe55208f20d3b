"""`study.db`: finished trials, in Optuna's storage. Each is added in one transaction, so a kill loses none."""

import contextlib
import datetime
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import optuna
import sqlalchemy
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from bodqn_nav.errors import InputError
from bodqn_tuner.search.space import Point, Space

FILE = "study.db"
FORMAT_VERSION = 1

Stage = Literal["search", "confirmation", "final"]


@dataclass(frozen=True)
class Record:
    point: Point
    origin: str
    """In the search, what proposed the point. Afterwards, the run's name."""
    seed: int
    value: float | None
    """The objective, or None if the trial failed."""
    scores: dict[str, float]
    steps: int
    seconds: float
    curves: dict[str, list[tuple[float, float]]]
    failure: str | None
    finished_at: float
    """Seconds of the study's own clock, which stops while no process runs it."""


class Store:
    """One Optuna study for each stage. `notes` are the attributes of the first."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        if not self._path.is_file():
            raise InputError(f"{folder}: holds no {FILE}")
        with self._explained():
            self._storage = _open(self._path)
            self._studies = {
                name: optuna.load_study(study_name=name, storage=self._storage) for name in get_args(Stage)
            }
            self.notes: dict[str, Any] = self._studies["search"].user_attrs
            if self.notes["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self._path}: was written by a later bodqn; upgrade to open it")
            self.records: dict[Stage, list[Record]] = {
                stage: [Record(trial.params, **trial.user_attrs) for trial in study.trials]
                for stage, study in self._studies.items()
            }

    @staticmethod
    def create(folder: Path, notes: dict[str, Any]) -> None:
        partial = folder / f".{FILE}.partial"
        for leftover in folder.glob(f"{partial.name}*"):
            leftover.unlink()
        storage = _open(partial)
        for stage in get_args(Stage):
            study = optuna.create_study(study_name=stage, storage=storage, direction="maximize")
            for name, value in (notes | {"format_version": FORMAT_VERSION}).items() if stage == "search" else ():
                study.set_user_attr(name, value)
        storage.engine.dispose()
        partial.replace(folder / FILE)

    def note(self, name: str, value: Any) -> None:
        with self._explained():
            self._studies["search"].set_user_attr(name, value)
        self.notes[name] = value

    def add(self, stage: Stage, record: Record, space: Space) -> None:
        distributions: dict[str, BaseDistribution] = {
            name: IntDistribution(int(r.low), int(r.high), r.log)
            if r.integer
            else FloatDistribution(r.low, r.high, r.log)
            for name, r in space.ranges.items()
            if name in record.point
        }
        trial = optuna.trial.create_trial(
            state=TrialState.FAIL if record.value is None else TrialState.COMPLETE,
            value=record.value,
            params=record.point,
            distributions=distributions,
            user_attrs={name: value for name, value in asdict(record).items() if name != "point"},
        )
        trial.datetime_start = datetime.datetime.now() - datetime.timedelta(seconds=record.seconds)
        with self._explained():
            self._studies[stage].add_trial(trial)
        self.records[stage].append(record)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlalchemy.exc.DBAPIError, optuna.exceptions.StorageInternalError) as error:
            cause = getattr(error, "orig", None) or getattr(error.__cause__, "orig", error)
            raise InputError(f"{self._path}: {cause}") from None
        except (KeyError, TypeError):
            raise InputError(f"{self._path}: not a study that bodqn wrote") from None


def _open(path: Path) -> optuna.storages.RDBStorage:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # A path is not a URL: given as one, a "?" or a "%" in it would be misread.
    options = {"creator": lambda: sqlite3.connect(path, timeout=30), "poolclass": sqlalchemy.NullPool}
    return optuna.storages.RDBStorage("sqlite://", engine_kwargs=options)
