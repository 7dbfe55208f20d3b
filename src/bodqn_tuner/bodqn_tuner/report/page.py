"""`report.html`: one page that needs no other file."""

import base64
import json
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.evaluation.comparison import is_the_start
from bodqn_tuner.evaluation.evaluate import BARE, Conditions, course_of, drive
from bodqn_tuner.evaluation.tables import Table, comparison_table, metrics_table
from bodqn_tuner.folder import POLICY, REPORT, SCORES, write_atomically
from bodqn_tuner.report import charts, drawing
from bodqn_tuner.study.store import Record, Store
from bodqn_tuner.worlds.places import Place


def write_report(folder: Path) -> Path:
    """Write the report of what a study's folder holds so far."""
    store = Store(folder)
    settings, search, final = store.notes["settings"], store.records["search"], store.records["final"]
    scores = json.loads((folder / SCORES).read_bytes()) if (folder / SCORES).exists() else {}
    figures: dict[str, Figure] = {}
    if search:
        figures["Learning curves"] = charts.learning_curves(search, store.notes.get("finalists", []), final)
        figures["Best score over trials"] = charts.best_over_trials(search, settings["objective"])
    tables = {"Scores": comparison_table(scores)} if scores else {}
    policy = PolicyFile.read(folder / POLICY) if (folder / POLICY).exists() else None
    if policy:
        if tasks := [Place(name) for name in dict.fromkeys(settings["environment"]["tasks"])]:
            figures["First test episodes, in the built-in simulator: bare above, guided below"] = _trajectories(
                policy, tasks
            )
        winner = policy.training["learner"]
        tables["The winner's settings"] = (
            list(settings["space"]),
            [[_text(winner[name]) for name in settings["space"]]],
        )
    tables |= {f"All metrics: {label}": metrics_table(scores[label]) for label in ("guided", "bare") if label in scores}
    tables["Finalists on new seeds"] = _trials_table(store.records["confirmation"], settings)
    tables["Trials"] = _trials_table(search, settings)

    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        name=folder.resolve().name,
        settings=settings,
        trials=len(search),
        scores=scores,
        kept=policy and is_the_start(policy),
        figures={title: base64.b64encode(drawing.encode(figure, "svg")).decode() for title, figure in figures.items()},
        tables=tables,
    )
    write_atomically(folder / REPORT, page.encode())
    return folder / REPORT


def _trajectories(policy: PolicyFile, tasks: list[Place]) -> Figure:
    panels = [
        drawing.Panel(
            task.name, course_of(policy, task, conditions, 0), drive(policy, [task], 1, conditions)[task.name][0]
        )
        for conditions in (BARE, Conditions())
        for task in tasks
    ]
    return drawing.trajectories(panels, columns=len(tasks))


def _trials_table(records: list[Record], settings: dict[str, Any]) -> Table:
    names = list(settings["space"])
    rows = [
        [
            str(number),
            r.origin,
            r.failure or _text(r.value),
            *(_text(r.point[name]) for name in names),
            _text(r.steps),
            f"{r.seconds:.1f}",
        ]
        for number, r in enumerate(records)
    ]
    return ["", "origin", settings["objective"], *names, "steps", "seconds"], rows


def _text(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
