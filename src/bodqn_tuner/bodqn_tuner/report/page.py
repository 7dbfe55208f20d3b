"""`report.html`: one page that needs no other file. Its figures and its trials are written beside it too."""

import base64
from collections.abc import Iterator, Sequence
from fractions import Fraction
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from bodqn_nav import trials
from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.evaluation.comparison import is_the_start
from bodqn_tuner.evaluation.evaluate import BARE, Conditions, course_of, drive
from bodqn_tuner.evaluation.tables import comparison_table, metrics_table
from bodqn_tuner.folder import FIGURES, POLICY, REPORT, SCORES, STUDY_CSV, read_json, write_atomically
from bodqn_tuner.report import drawing, score_charts, search_charts, tables
from bodqn_tuner.search import importance
from bodqn_tuner.search.finalists import finalists
from bodqn_tuner.search.methods import History, latest
from bodqn_tuner.search.space import Point, Range, Space
from bodqn_tuner.searchable import value_in
from bodqn_tuner.sim.environments import is_gym
from bodqn_tuner.study.search import history_of
from bodqn_tuner.study.store import Store
from bodqn_tuner.worlds.places import Place

OBJECTIVES = {
    "validation": "validation score",
    "training_reward": "training reward",
    "reward_per_step": "training reward per step",
    "time_to_threshold": "1 / seconds to the threshold",
}


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure


def write_report(folder: Path, runs: Sequence[Path] = ()) -> Path:
    """Write the report of what a study's folder holds so far, with the robot's runs in it and in `runs`."""
    store = Store(folder)
    settings, search = store.notes["settings"], store.records["search"]
    space = Space({name: Range(**limits) for name, limits in settings["space"].items()})
    history, objective = history_of(search, store.notes["seeds"]), OBJECTIVES[settings["objective"]]
    best = store.notes.get("winner") or next((o.point for o in finalists(history, space, 1)), None)
    scores = read_json(folder / SCORES) if (folder / SCORES).exists() else {}
    navigation = not is_gym(settings["environment"])
    policy = PolicyFile.read(folder / POLICY) if navigation and (folder / POLICY).exists() else None
    recorded = [table.parent for pattern in ("", "*/") for table in sorted(folder.glob(pattern + trials.TABLE))]
    on_robot = tables.robot_table(
        list(dict.fromkeys(f.resolve() for f in (*recorded, *runs))), policy.checksum if policy else None
    )

    charts = list(_search_charts(store, history, space, best, objective))
    charts += _test_charts(scores, policy, settings) if navigation else []
    (folder / FIGURES).mkdir(exist_ok=True)
    images = {chart.name: drawing.encode(chart.figure, "svg") for chart in charts}
    for name, image in images.items():
        write_atomically(folder / FIGURES / f"{name}.svg", image)
    write_atomically(folder / STUDY_CSV, as_csv := tables.as_csv(store.records, list(space.ranges)))

    details = {f"All metrics, {label}": metrics_table(scores[label]) for label in ("guided", "bare") if label in scores}
    details["Finalists on new seeds"] = tables.runs_table(store.records["confirmation"], list(space.ranges), objective)
    details["Trials"] = tables.trials_table(search, list(space.ranges), objective)
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        name=folder.resolve().name,
        settings=settings,
        trials=len(latest(history)),
        minutes=max((r.finished_at for records in store.records.values() for r in records), default=0.0) / 60,
        scores=scores,
        kept=policy and is_the_start(policy),
        results=comparison_table(scores),
        on_robot=on_robot,
        best=_best_table(space, best, policy),
        charts=charts,
        images={name: base64.b64encode(image).decode() for name, image in images.items()},
        csv=base64.b64encode(as_csv).decode(),
        details=details,
    )
    write_atomically(folder / REPORT, page.encode())
    return folder / REPORT


def _best_table(space: Space, best: Point | None, policy: PolicyFile | None) -> tables.Table:
    def shown(name: str, value: Any) -> str:
        return str(bool(value)).lower() if space.ranges[name].boolean else tables.text(value)

    trained = policy and policy.training | {"environment": policy.training["environment"] | {"robot": policy.robot}}
    rows = [
        [
            name,
            shown(name, best[name]),
            *([shown(name, value_in(trained, name))] if trained else []),
            f"{shown(name, int(r.low) if r.integer else r.low)} to {shown(name, int(r.high) if r.integer else r.high)}"
            + ", log" * r.log,
        ]
        for name, r in space.ranges.items()
        if best
    ]
    return ["setting", "best", *["in the final training"] * bool(trained), "searched over"], rows


def _search_charts(store: Store, history: History, space: Space, best: Point | None, objective: str) -> Iterator[Chart]:
    if not best:
        return
    search, chosen = store.records["search"], store.notes.get("finalists", [])
    caption = "Each point is a trial's score. Compute counts the time that workers spent training and scoring."
    yield Chart(
        "compute", "Best score against compute", caption, search_charts.best_against_compute(history, objective)
    )
    curves = search_charts.learning_curves(search, chosen, store.records["final"])
    yield Chart(
        "learning",
        "Learning curves",
        "Rewards are those of the exploring policy, averaged over runs of episodes.",
        curves,
    )
    if store.notes["settings"]["method"] == "one-at-a-time" and (
        figure := search_charts.sweeps(search, space, objective)
    ):
        caption = (
            "Each setting is varied with the others at their best so far. Points are seeds; the line is their mean."
        )
        yield Chart("sweeps", "Sweeps", caption, figure)
    if importance.can_be_measured(history):
        posterior = importance.from_posterior(history, space, best)
        names = ["learning_rate", "discount"]
        names = names if set(names) <= set(posterior) else sorted(posterior, key=lambda name: -posterior[name])[:2]
        caption = "The Gaussian process's mean, with the other settings at their best. The points are the trials."
        title = f"{objective.capitalize()} over {' and '.join(names)}"
        yield Chart("landscape", title, caption, search_charts.landscape(history, space, names, best, objective))
        rung = Fraction(importance.fanova_rung(history, space)).limit_denominator(100)
        caption = (
            "The first measure varies one setting about the best ones. The second shares out the variance over the "
            f"whole space{f', from the scores after {rung} of a trial' if rung < 1 else ''}."
        )
        measures = {"GP posterior": posterior, "fANOVA": importance.fanova(history, space)}
        yield Chart("importance", "Importance", caption, search_charts.importance(measures))
    if scatter := search_charts.convergence(search, chosen, objective):
        caption = (
            "Whole trials, with the finalists in blue. Episodes to convergence are shown for those whose mean reward "
            "stayed within 5% of its maximum for 20 episodes."
        )
        yield Chart("convergence", "Convergence", caption, scatter)


def _test_charts(scores: dict[str, Any], policy: PolicyFile | None, settings: dict[str, Any]) -> Iterator[Chart]:
    if scores:
        metrics = {
            "success_rate": "success rate",
            "completion_time": "time, s",
            "collision_free_distance": "collision-free distance, m",
            "smoothness": "turning, rad/m",
        }
        caption = "On test worlds, with 95% intervals for success. Time and turning are those of the successes."
        yield Chart("tasks", "Metrics by task", caption, score_charts.by_task(scores, metrics))
        figure = score_charts.by_task(
            scores, {"path_deviation": "mean distance from the shortest path, m", "spl": "SPL"}
        )
        yield Chart("deviation", "Path deviation", "SPL is success weighted by shortest over driven length.", figure)
    if points := scores.get("bare", {}).get("noise_curve"):
        yield Chart(
            "noise", "Noise", "The bare policy on test worlds, with 95% intervals.", score_charts.noise_curve(points)
        )
    if policy and (tasks := [Place(name) for name in dict.fromkeys(settings["environment"]["tasks"])]):
        panels = [
            drawing.Panel(task.name, course_of(policy, task, mode, 0), drive(policy, [task], 1, mode)[task.name][0])
            for mode in (BARE, Conditions())
            for task in tasks
        ]
        caption = "The first test episode of each task, in the built-in simulator: bare above, and guided below."
        yield Chart("trajectories", "Trajectories", caption, drawing.trajectories(panels, columns=len(tasks)))
