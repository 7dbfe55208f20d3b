"""Charts of a study's trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bodqn_tuner.folder import POLICY, UNTUNED_POLICY
from bodqn_tuner.report.drawing import BLUE, GREY, ORANGE, RED
from bodqn_tuner.study.store import Record

FINAL_RUNS = {POLICY: ("winner", BLUE), UNTUNED_POLICY: ("untuned DQN", ORANGE)}


def _figure(columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure((10, 3.1), layout="constrained")
    axes = list(figure.subplots(1, columns, squeeze=False).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25)
    return figure, axes


def _plot(ax: Axes, record: Record, curve: str, **style: Any) -> None:
    points = np.reshape(record.curves.get(curve, []), (-1, 2))
    ax.plot(points[:, 0] / 1e6, points[:, 1], **style)


def learning_curves(search: Sequence[Record], finalists: Sequence[int], final: Sequence[Record]) -> Figure:
    figure, (trials, rewards, successes) = _figure(3)
    for number, record in enumerate(search):
        chosen = number in finalists
        _plot(trials, record, "training_reward", color=BLUE if chosen else GREY, linewidth=0.8, zorder=2 + chosen)
    trials.set(title="Trials; finalists in blue", ylabel="reward per episode")
    for record in final:
        label, colour = FINAL_RUNS[record.origin]
        _plot(rewards, record, "training_reward", color=colour, label=label)
        _plot(successes, record, "success_rate", color=colour, marker="o", markersize=3)
    rewards.set(title="Final training", ylabel="reward per episode")
    successes.set(title="Final training, on validation worlds", ylabel="success rate", ylim=(0, 1))
    if final:
        rewards.legend(frameon=False)
    figure.supxlabel("million steps", fontsize="medium")
    return figure


def best_over_trials(search: Sequence[Record], objective: str) -> Figure:
    figure, (ax,) = _figure(1)
    values = np.array([np.nan if record.value is None else record.value for record in search])
    numbers, by_gp = np.arange(len(search)), np.array([record.origin == "gp" for record in search])
    ax.step(numbers, np.fmax.accumulate(values), where="post", color=BLUE, label="best so far")
    for chosen, label, colour in ((~by_gp, "not by the GP", GREY), (by_gp, "proposed by the GP", BLUE)):
        if chosen.any():
            ax.scatter(numbers[chosen], values[chosen], s=16, color=colour, label=label, zorder=3)
    if len(failed := numbers[np.isnan(values)]):
        ax.plot(failed, 0 * failed + 0.03, "x", color=RED, label="failed", transform=ax.get_xaxis_transform())
    ax.set(xlabel="trial", ylabel=objective.replace("_", " "))
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False)
    return figure
