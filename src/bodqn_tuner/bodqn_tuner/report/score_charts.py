"""Charts of the scores on test worlds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bodqn_tuner.report.drawing import BLUE, GREEN, GREY, ORANGE, RED, SOLID
from bodqn_tuner.report.figures import panels

Scores = dict[str, dict[str, Any]]
"""By the label of the test."""


def _bars(ax: Axes, scores: Scores, metric: str, title: str) -> None:
    tasks = list(dict.fromkeys(task for run in scores.values() for task in run["tasks"]))
    colours = np.resize([BLUE, ORANGE, GREY, GREEN, RED, SOLID], len(scores))
    for place, task in enumerate(tasks):
        present = [
            (label, run, colour)
            for (label, run), colour in zip(scores.items(), colours, strict=True)
            if task in run["tasks"]
        ]
        for index, (label, run, colour) in enumerate(present):
            value, height = run["tasks"][task][metric] or 0.0, 0.8 / len(present)
            interval = run["tasks"][task]["success_interval"] if metric == "success_rate" else None
            error = interval and np.abs(np.subtract(interval, value))[:, None]
            named = label if task == next(iter(run["tasks"])) else None
            ax.barh(place - 0.4 + height * (index + 0.5), value, height, xerr=error, color=colour, label=named)
    ax.set_yticks(range(len(tasks)), tasks, parse_math=False)
    ax.invert_yaxis()
    ax.set_xlabel(title)
    ax.label_outer()


def by_task(scores: Scores, metrics: dict[str, str]) -> Figure:
    figure, axes = panels(len(metrics))
    for ax, (metric, title) in zip(axes, metrics.items(), strict=True):
        _bars(ax, scores, metric, title)
    for text in figure.legend(
        *axes[0].get_legend_handles_labels(), frameon=False, loc="outside upper center", ncols=4
    ).get_texts():
        text.set_parse_math(False)
    return figure


def noise_curve(points: list[dict[str, Any]]) -> Figure:
    figure, (ax,) = panels(1, 2.6)
    noises = [point["noise"] for point in points]
    ax.fill_between(
        noises, *np.transpose([point["success_interval"] for point in points]), color=BLUE, alpha=0.15, lw=0
    )
    ax.plot(noises, [point["success_rate"] for point in points], "o-", color=BLUE)
    ax.set(xlabel="deviation of the noise on the ten ranges, m", ylabel="success rate", ylim=(0, 1.02))
    return figure
