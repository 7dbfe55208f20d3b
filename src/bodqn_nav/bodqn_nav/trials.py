"""Trials on a robot: the table with a row for each goal, and the list of goals that fills it."""

import csv
import datetime
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bodqn_nav.errors import InputError
from bodqn_nav.status import OVERRIDES, Status

TABLE = "trials.csv"
COLUMNS = (
    *("trial", "started", "frame", "x", "y", "yaw", "outcome", "seconds", "path_m", "least_clearance_m"),
    *("steps", "overrides", "latency_median_ms", "latency_max_ms", "policy", "bag"),
)
INTERRUPTED = "INTERRUPTED"
"""The outcome of a goal whose end was not seen."""
VOID = {
    INTERRUPTED,
    *(s.name for s in (Status.CANCELLED, Status.PREEMPTED, Status.UNKNOWN_FRAME, Status.POLICY_MISMATCH)),
}
"""Outcomes that say nothing about the policy."""
MAX_LIST_BYTES = 2**20
COMMENT = re.compile(r"#(?![A-Z/0]+[!?],|N/A,).*")
"""A spreadsheet's cell such as #REF! is none, or its goal would be skipped."""

Row = dict[str, str]


class Target(NamedTuple):
    frame: str
    x: float
    y: float
    yaw: float

    def cells(self) -> Row:
        return {"frame": as_text(self.frame), "x": f"{self.x:.3f}", "y": f"{self.y:.3f}", "yaw": f"{self.yaw:.3f}"}

    def is_in(self, row: Row) -> bool:
        """A spreadsheet may have rounded the row's numbers."""
        try:
            x, y, yaw = (float(row[name]) for name in ("x", "y", "yaw"))
        except ValueError:
            return False
        near = math.dist((x, y), (self.x, self.y)) < 0.01 and abs(math.remainder(yaw - self.yaw, math.tau)) < 0.01
        return near and row["frame"].lstrip("'") == self.frame


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


class Trial:
    """The drive to one goal."""

    def __init__(self, number: int, target: Target, now: float) -> None:
        self.number, self._target, self._began = number, target, now
        self._started = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
        self._place: tuple[float, float] | None = None
        self._path, self._clearance, self._overrides, self._policy = 0.0, math.inf, 0, ""
        self._latencies: list[float] = []

    def add(self, step: Any) -> None:
        """Take in an object with the fields of a bodqn_msgs/Step."""
        if self._place and step.status != Status.ODOMETRY_JUMP.name:
            self._path += math.dist(self._place, (step.x, step.y))
        self._place, self._policy = (step.x, step.y), step.policy
        self._clearance = min(self._clearance, step.clearance)
        self._overrides += Status[step.status] in OVERRIDES
        self._latencies.append(1e3 * step.latency)

    def row(self, outcome: str, now: float) -> Row:
        latencies = [latency for latency in self._latencies if math.isfinite(latency)]
        return self._target.cells() | {
            "trial": str(self.number),
            "started": self._started,
            "outcome": outcome,
            "seconds": f"{now - self._began:.2f}",
            "path_m": f"{self._path:.3f}",
            "least_clearance_m": f"{self._clearance:.3f}" if math.isfinite(self._clearance) else "",
            "steps": str(len(self._latencies)),
            "overrides": str(self._overrides),
            "latency_median_ms": f"{np.median(latencies):.1f}" if latencies else "",
            "latency_max_ms": f"{max(latencies):.1f}" if latencies else "",
            "policy": as_text(self._policy),
        }


class Table:
    """`trials.csv`. It is only ever appended to, so columns and notes that people add are kept."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / TABLE

    def rows(self) -> list[Row]:
        """Return the whole rows. A power cut may have left part of one."""
        return [row for row in self._reader() if None not in (row[name] for name in COLUMNS)]

    def append(self, row: Row) -> None:
        columns, text = self._reader().fieldnames or COLUMNS, self._text()
        with self.path.open("a", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, columns)
            if not text.strip():
                writer.writeheader()
            elif not text.endswith("\n"):
                file.write("\r\n")
            writer.writerow(row)
            file.flush()
            os.fsync(file.fileno())

    def _text(self) -> str:
        return self.path.read_text("utf-8-sig", "replace") if self.path.exists() else ""

    def _reader(self) -> "csv.DictReader[str]":
        reader = csv.DictReader(self._text().lstrip().splitlines(keepends=True))
        if reader.fieldnames and (missing := [name for name in COLUMNS if name not in reader.fieldnames]):
            raise InputError(f"{self.path}: has no column {missing[0]!r}; it should be separated by commas")
        return reader


def read_targets(path: Path, frame: str) -> list[Target]:
    """Read lines of "x, y" or "x, y, yaw". Spaces may stand for the commas, and "#" starts a comment."""
    with path.open("rb") as file:
        content = file.read(MAX_LIST_BYTES + 1)
    if len(content) > MAX_LIST_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_LIST_BYTES >> 20} MiB")
    targets = []
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
        line = COMMENT.sub("", line).strip().rstrip(",")
        words = [word.strip(' \t"').lower() for word in line.split("," if "," in line else None)]
        if words in ([], ["x", "y"], ["x", "y", "yaw"]):
            continue
        try:
            x, y, yaw = map(float, words if len(words) == 3 else [*words, "0"])
        except ValueError:
            x = y = yaw = math.nan
        if not (math.isfinite(x + y) and abs(yaw) <= 6.3):
            raise InputError(f"{path}: line {number}: should be 'x, y' or 'x, y, yaw' (metres, radians, UTF-8)")
        targets.append(Target(frame, x, y, yaw))
    if not targets:
        raise InputError(f"{path}: holds no goal")
    return targets


def finished(targets: Sequence[Target], rows: Sequence[Row]) -> list[Row]:
    """Return the row of each target that has been tried, from the first on. Other goals may lie between them."""
    found: list[Row] = []
    for row in rows:
        if len(found) < len(targets) and row["outcome"] not in VOID and targets[len(found)].is_in(row):
            found.append(row)
    return found
