"""Taking the files that a trial reads along to a computer that does not share our disk."""

import functools
import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from bodqn_tuner.study.trial import Progress, Result, Trial
from bodqn_tuner.worlds.maps import map_files

RUN_PACKED = f"{__name__}:run_packed"


class Packed(NamedTuple):
    trial: Trial
    folders: dict[str, dict[str, bytes]]
    """For each path in the trial, the files that it stands for, by name."""


def _with_paths(environment: dict[str, Any], change: Callable[[str, bool], str]) -> dict[str, Any]:
    """Return the environment with `change(path, is_map)` in place of each path."""
    changed: dict[str, Any] = {k: change(environment[k], k == "map") for k in ("map", "world") if environment.get(k)}
    if files := environment.get("files"):
        changed["files"] = {name: change(path, False) for name, path in files.items()}
    return environment | changed


def pack(trial: Trial) -> Packed:
    folders = {}

    def take(path: str, is_map: bool) -> str:
        folders[path] = map_files(Path(path)) if is_map else {Path(path).name: Path(path).read_bytes()}
        return path

    _with_paths(trial.environment, take)
    return Packed(trial, folders)


@functools.cache
def _home() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="bodqn-")


def run_packed(packed: Packed, report: Callable[[Progress], None]) -> Result:
    from bodqn_tuner.agents.training import run_trial

    def unpack(path: str, _: bool) -> str:
        """The same files get the same folder, so that a worker builds their worlds once."""
        files = packed.folders[path]
        digest = hashlib.sha256(b"".join(hashlib.sha256(name.encode() + files[name]).digest() for name in files))
        if not (folder := Path(_home().name) / digest.hexdigest()).exists():
            folder.mkdir()
            for name, content in files.items():
                (folder / name).write_bytes(content)
        return str(folder / Path(path).name)

    return run_trial(replace(packed.trial, environment=_with_paths(packed.trial.environment, unpack)), report)
