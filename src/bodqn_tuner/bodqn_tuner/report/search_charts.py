"""Charts of a study's trials."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d

from bodqn_tuner.folder import POLICY, UNTUNED_POLICY
from bodqn_tuner.report.drawing import BLUE, GREY, ORANGE, RED
from bodqn_tuner.report.figures import panels
from bodqn_tuner.search.methods import History, latest
from bodqn_tuner.search.one_at_a_time import SWEEP
from bodqn_tuner.search.space import Point, Space
from bodqn_tuner.search.surrogate import Surrogate, scores
from bodqn_tuner.study.store import Record

FINAL_RUNS = {POLICY: ("winner", BLUE), UNTUNED_POLICY: ("untuned", ORANGE)}
MOST_CURVES = 150
RESOLUTION = 24
PAPERS_MEASURE = "episodes_to_convergence"


def best_against_compute(history: History, objective: str) -> Figure:
    figure, (ax,) = panels(1)
    so_far: dict[int, float] = {}
    spent = []
    for observation in history:
        spent.append(observation.cost - so_far.get(observation.trial, 0.0))
        so_far[observation.trial] = observation.cost
    seconds, values, fidelities = np.cumsum(spent), *np.array([(o.value, o.fidelity) for o in history]).T
    ax.step(seconds, np.maximum.accumulate(values), where="post", color=BLUE, label="best so far")
    for fidelity, colour in zip(np.unique(fidelities)[::-1], (BLUE, ORANGE, GREY), strict=False):
        label = "whole trial" if fidelity == 1 else f"after {Fraction(fidelity).limit_denominator(100)} of a trial"
        ax.scatter(seconds[fidelities == fidelity], values[fidelities == fidelity], s=14, color=colour, label=label)
    if len(failed := seconds[~np.isfinite(values)]):
        ax.plot(failed, 0 * failed + 0.03, "x", color=RED, label="failed", transform=ax.get_xaxis_transform())
    ax.set(xlabel="seconds of one worker", ylabel=objective)
    figure.legend(frameon=False, loc="outside right upper")
    return figure


def _plot(ax: Axes, record: Record, curve: str, **style: Any) -> None:
    points = np.reshape(record.curves.get(curve, []), (-1, 2))
    ax.plot(points[:, 0], points[:, 1], **style)
    ax.ticklabel_format(axis="x", scilimits=(-3, 3), useMathText=False)


def _longest_runs(search: Sequence[Record]) -> list[Record]:
    return list({record.trial: record for record in search}.values())


def learning_curves(search: Sequence[Record], finalists: Sequence[int], final: Sequence[Record]) -> Figure:
    final = [record for record in final if record.origin in FINAL_RUNS]
    figure, (trials, *others) = panels(3 if final else 1)
    runs = _longest_runs(search)
    for index, record in enumerate(runs):
        if (chosen := record.trial in finalists) or index % -(-len(runs) // MOST_CURVES) == 0:
            _plot(trials, record, "training_reward", color=BLUE if chosen else GREY, linewidth=0.8, zorder=2 + chosen)
    trials.set(title="Trials; finalists in blue", ylabel="reward per episode", xlabel="steps")
    rates = any("success_rate" in record.curves for record in final)
    for record in final:
        label, colour = FINAL_RUNS[record.origin]
        _plot(others[0], record, "training_reward", color=colour, label=label)
        _plot(others[1], record, "success_rate" if rates else "validation", color=colour, marker="o", markersize=3)
    if final:
        others[0].set(title="Final training", ylabel="reward per episode", xlabel="steps")
        others[1].set(title="In validation", ylabel="success rate" if rates else "mean return", xlabel="steps")
        others[1].set_ylim((0, 1.02) if rates else None)
        others[0].legend(frameon=False)
    return figure


def sweeps(search: Sequence[Record], space: Space, objective: str) -> Figure | None:
    """Draw a panel for each setting, with the runs that differ from its sweep's first only in that setting."""
    starts = {r.origin.removeprefix(SWEEP): r.point for r in reversed(search) if r.origin.startswith(SWEEP)}
    if not starts:
        return None
    figure, axes = panels(len(starts), 2.6)
    for ax, name in zip(axes, [name for name in space.ranges if name in starts], strict=True):
        runs = [r for r in search if r.value is not None and r.point | {name: starts[name][name]} == starts[name]]
        levels, values = np.reshape([(r.point[name], r.value) for r in runs], (-1, 2)).T
        ticks = np.unique(levels)
        ax.scatter(np.searchsorted(ticks, levels), values, s=10, color=GREY)
        ax.plot([values[levels == level].mean() for level in ticks], color=BLUE)
        ax.set_xticks(range(len(ticks)), [f"{level:.4g}" for level in ticks], rotation=45 * (len(starts) > 3))
        ax.set_xlabel(name)
        ax.sharey(axes[0]) if ax is not axes[0] else ax.set_ylabel(objective)
    return figure


def landscape(history: History, space: Space, names: Sequence[str], best: Point, objective: str) -> Figure:
    """Draw the GP's mean over one setting or two, with the others at their best."""
    figure, (ax,) = panels(1, 3.8)
    values = np.array([o.value for o in history])
    values = values.clip(values[np.isfinite(values)].min())
    grids = np.meshgrid(*[np.linspace(0, 1, RESOLUTION)] * len(names))
    units = np.repeat(space.encode([best]), grids[0].size, 0)
    for name, grid in zip(names, grids, strict=True):
        units[:, list(space.ranges).index(name)] = grid.ravel()
    means = Surrogate(space, scores).update(history).predict(units, max(o.fidelity for o in history))[0]
    means = (values.mean() + values.std() * means).clip(values.min(), values.max()).reshape(grids[0].shape)
    places = [space.decode(unit) for unit in units]
    axes = [np.reshape([place[name] for place in places], grids[0].shape) for name in names]
    trials = list(latest(history).values())
    tried = [[o.point[name] for o in trials] for name in names]
    if len(names) == 1:
        ax.plot(axes[0], means, color=BLUE)
        ax.scatter(tried[0], [o.value for o in trials], s=14, color=GREY)
        ax.set_ylabel(objective)
    else:
        figure.colorbar(ax.contourf(*axes, means, 14, cmap="viridis"), label=objective, format="%.2g")
        ax.scatter(
            tried[0],
            tried[1],
            s=[4 + 18 * o.fidelity for o in trials],
            color="white",
            edgecolors="black",
            linewidths=0.4,
        )
        ax.scatter(best[names[0]], best[names[1]], s=160, marker="*", color=RED, edgecolors="white", clip_on=False)
        ax.set(ylabel=names[1], yscale="log" if space.ranges[names[1]].log else "linear")
    ax.set(xlabel=names[0], xscale="log" if space.ranges[names[0]].log else "linear")
    return figure


def importance(measures: dict[str, dict[str, float]]) -> Figure:
    names = sorted(next(iter(measures.values())), key=lambda name: sum(m[name] for m in measures.values()))
    figure, (ax,) = panels(1, 0.9 + 0.33 * len(names))
    for (label, shares), offset, colour in zip(measures.items(), (0.2, -0.2), (BLUE, ORANGE), strict=True):
        bars = ax.barh(np.arange(len(names)) + offset, [shares[name] for name in names], 0.4, color=colour, label=label)
        ax.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    ax.set_yticks(range(len(names)), names)
    ax.set_xlabel("share")
    ax.legend(frameon=False, loc="lower right")
    return figure


def convergence(search: Sequence[Record], finalists: Sequence[int], objective: str) -> Figure | None:
    whole = [r for r in search if r.fidelity == 1 and r.value is not None]
    measures = {
        "steps to 95% of the reward's rise": [(_steps_to_rise(r), r) for r in whole if r.curves.get("training_reward")],
        "episodes to convergence": [(r.scores[PAPERS_MEASURE], r) for r in whole if PAPERS_MEASURE in r.scores],
    }
    if not (measures := {label: points for label, points in measures.items() if points}):
        return None
    figure, axes = panels(len(measures), 2.6)
    for ax, (label, points) in zip(axes, measures.items(), strict=True):
        colours = [BLUE if r.trial in finalists else GREY for _, r in points]
        ax.scatter([x for x, _ in points], np.array([r.value for _, r in points]), s=18, color=colours)
        ax.set(xlabel=label, ylabel=objective)
    return figure


def _steps_to_rise(record: Record) -> float:
    """Return when the smoothed reward first comes within 5% of its maximum, counted from its lowest before that."""
    steps, rewards = np.transpose(record.curves["training_reward"])
    rewards = uniform_filter1d(rewards, max(len(rewards) // 10, 1))
    peak = rewards.argmax()
    low = rewards[: peak + 1].argmin()
    return steps[low + np.argmax(rewards[low:] >= rewards[peak] - 0.05 * (rewards[peak] - rewards[low]))]
