"""Output folders: one process at a time, and files that are whole or absent."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from bodqn_nav.errors import InputError

POLICY, UNTUNED_POLICY, STARTING_POLICY = "policy.onnx", "untuned.onnx", "start.onnx"
BEST, SCORES, REPORT = "best.yaml", "scores.json", "report.html"
STUDY, TRAINING = "study.db", "training.json"
FIGURES, STUDY_CSV = "figures", "study.csv"
COMPARISON, COMPARISON_SETTINGS = "comparison.json", "comparison.settings.json"


@contextlib.contextmanager
def claim(folder: Path, record: str) -> Iterator[None]:
    """Hold a folder for the run that keeps its record in the file `record`. The lock dies with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{folder}: another bodqn is using this folder") from None
    try:
        results = [name for name in (POLICY, STUDY, TRAINING, COMPARISON_SETTINGS) if (folder / name).exists()]
        if results and record not in results:
            raise InputError(f"{folder}: holds {results[0]} from a run of another kind; choose another --out")
        yield
    finally:
        lock.release()


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, values: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(values, indent=2).encode())


def read_json(path: Path) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(values := json.loads(path.read_bytes()), dict):
            return values
    raise InputError(f"{path}: damaged")


def refuse_changes(folder: Path, stored: Any, given: Any, key: str = "") -> None:
    """Raise an InputError that names the first setting in which a run differs from the one it would resume."""
    if isinstance(stored, dict) and isinstance(given, dict):
        for name in stored | given:
            refuse_changes(folder, stored.get(name), given.get(name), f"{key}.{name}" if key else name)
    elif stored != given:
        raise InputError(
            f"{folder}: was started with {key} = {stored}, not {given}; repeat its settings or choose another --out"
        )
