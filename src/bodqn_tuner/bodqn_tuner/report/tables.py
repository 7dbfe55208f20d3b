"""The report's tables of trials: those of the study, and those on a real robot."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bodqn_nav import trials
from bodqn_nav.errors import InputError
from bodqn_tuner.evaluation.metrics import wilson_interval
from bodqn_tuner.evaluation.tables import Table
from bodqn_tuner.study.store import Record, Stage


def text(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3g}"


def runs_table(records: Sequence[Record], names: Sequence[str], objective: str) -> Table:
    rows = [
        [
            r.origin,
            r.failure or text(r.value),
            *(text(r.point[name]) for name in names),
            text(r.steps),
            f"{r.seconds:.1f}",
        ]
        for r in records
    ]
    return ["origin", objective, *names, "steps", "seconds"], rows


def trials_table(search: Sequence[Record], names: Sequence[str], objective: str) -> Table:
    """Return each trial's longest run on each of its seeds, under what first proposed it."""
    origins = {record.trial: record.origin for record in reversed(search)}
    longest = [record for _, record in sorted({(r.trial, r.repeat): r for r in search}.items())]
    header, rows = runs_table(longest, names, objective)
    return ["trial", *header], [
        [str(r.trial), origins[r.trial], *row[1:]] for r, row in zip(longest, rows, strict=True)
    ]


def as_csv(records: dict[Stage, list[Record]], names: Sequence[str]) -> bytes:
    """Return every run, with its settings and scores at full precision."""
    own = ("trial", "fidelity", "origin", "seed", "value", "failure", "steps", "seconds", "cost", "finished_at")
    rows = [
        r.scores | r.point | {name: getattr(r, name) for name in own} | {"stage": stage}
        for stage, runs in records.items()
        for r in runs
    ]
    file = io.StringIO()
    writer = csv.DictWriter(file, list(dict.fromkeys(["stage", *own, *names, *(key for row in rows for key in row)])))
    writer.writeheader()
    writer.writerows({k: trials.as_text(v) if isinstance(v, str) else v for k, v in row.items()} for row in rows)
    return file.getvalue().encode()


def robot_table(folders: Sequence[Path], policy: str | None) -> Table:
    """Return a row for each folder of recorded trials and each policy in it. `policy` is the study's checksum."""
    rows = []
    for folder in folders:
        table, by_policy = trials.Table(folder), defaultdict(list)
        if not table.path.is_file():
            raise InputError(f"{folder}: holds no {trials.TABLE}")
        for row in table.rows():
            if row["outcome"] not in trials.VOID:
                by_policy[row["policy"]].append(row)
        for label, tried in by_policy.items():
            reached = [row for row in tried if row["outcome"] == "REACHED"]
            low, high = wilson_interval(len(reached), len(tried))
            ours = policy and label and policy.startswith(label.rpartition(" ")[2])
            rows.append(
                [
                    folder.resolve().name,
                    "this study's" if ours else label or "none: no step was taken",
                    str(len(tried)),
                    f"{len(reached) / len(tried):.1%} ({100 * low:.1f}-{100 * high:.1f})",
                    *(_figure(reached, column, np.mean, table.path) for column in ("seconds", "path_m")),
                    _figure(tried, "least_clearance_m", np.min, table.path),
                    _figure(tried, "latency_median_ms", np.median, table.path),
                ]
            )
    return ["run", "policy", "goals", "success", "time, s", "path, m", "least clearance, m", "latency, ms"], rows


def _figure(rows: Sequence[trials.Row], column: str, summary: Callable[[list[float]], Any], path: Path) -> str:
    try:
        values = [float(row[column]) for row in rows if row[column].strip()]
    except ValueError:
        raise InputError(f"{path}: {column} holds something that is not a number") from None
    return text(float(summary(values)) if values else None)
