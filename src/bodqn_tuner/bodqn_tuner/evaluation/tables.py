"""Scores as rows of text, for the terminal and the report."""

from typing import Any

Table = tuple[list[str], list[list[str]]]

_MEANS = {
    "spl": ("SPL", ".3f"),
    "completion_time": ("completion time, s", ".1f"),
    "collision_free_distance": ("collision-free distance, m", ".2f"),
    "smoothness": ("turning, rad/m", ".2f"),
    "path_deviation": ("path deviation, m", ".2f"),
    "override_share": ("steps overridden", ".1%"),
}


def _rates(scores: dict[str, Any]) -> dict[str, str]:
    return {
        name: "{:.1%} ({:.1f}-{:.1f})".format(scores[f"{name}_rate"], *(100 * x for x in scores[f"{name}_interval"]))
        for name in ("success", "collision", "timeout")
    }


def metrics_table(scores: dict[str, Any]) -> Table:
    """Return every metric of one evaluation, with a column for each task."""
    columns = scores["tasks"] | ({"all": scores} if len(scores["tasks"]) > 1 else {})
    cells = [
        {"episodes": str(column["episodes"])}
        | _rates(column)
        | {title: "-" if column[key] is None else format(column[key], form) for key, (title, form) in _MEANS.items()}
        for column in columns.values()
    ]
    return ["(95% intervals)", *columns], [[title, *(column[title] for column in cells)] for title in cells[0]]


def comparison_table(runs: dict[str, dict[str, Any]]) -> Table:
    """Return the main metrics of several evaluations, with a row for each and for each of its tasks."""
    if any("mean_return" in scores for scores in runs.values()):
        return _returns_table(runs)
    rows, paired = [], any("gained" in scores for scores in runs.values())
    for label, scores in runs.items():
        tasks = scores["tasks"] if len(scores["tasks"]) > 1 else {}
        for name, part in ({label: scores} | {f"  {task}": part for task, part in tasks.items()}).items():
            rates = _rates(part)
            rows.append([name, str(part["episodes"]), rates["success"], rates["collision"], f"{part['spl']:.3f}"])
            rows[-1] += ["{gained} and {lost}".format(**part) if "gained" in part else ""] * paired
    header = ["on test worlds (95% intervals)", "episodes", "success", "collision", "SPL"]
    return header + ["goals gained and lost"] * paired, rows


def _returns_table(runs: dict[str, dict[str, Any]]) -> Table:
    forms = {
        "episodes": ("episodes", "{}"),
        "mean_return": ("mean return", "{:.4g}"),
        "interval": ("95% interval", "{0[0]:.4g} to {0[1]:.4g}"),
        "success_rate": ("success", "{:.1%}"),
        "training_reward": ("training reward", "{:.4g}"),
    }
    return _table("in test episodes", runs, forms)


def methods_table(summary: dict[str, dict[str, Any]]) -> Table:
    forms = {
        "score": ("score", "{:.4g}"),
        "interval": ("interval", "{0[0]:.4g} to {0[1]:.4g}"),
        "success_rate": ("success", "{:.1%}"),
        "objective": ("objective", "{:.4g}"),
        "trials": ("trials", "{:.0f}"),
        "seconds": ("seconds", "{:.0f}"),
    }
    return _table("medians, in test episodes", summary["methods"] | summary["baselines"], forms)


def _table(title: str, runs: dict[str, dict[str, Any]], forms: dict[str, tuple[str, str]]) -> Table:
    """Return a row for each run, and a column for each key that any has."""
    keys = [key for key in forms if any(run[key] is not None for run in runs.values())]
    rows = [
        [label, *("-" if run[key] is None else forms[key][1].format(run[key]) for key in keys)]
        for label, run in runs.items()
    ]
    return [title, *(forms[key][0] for key in keys)], rows
