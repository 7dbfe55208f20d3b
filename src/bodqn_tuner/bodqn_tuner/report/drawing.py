"""Drawing episodes and replays."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PatchCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image

from bodqn_nav.state import MAX_RANGE, SECTORS, STATE_SIZE
from bodqn_tuner.evaluation.episode import Episode
from bodqn_tuner.evaluation.replay import Step
from bodqn_tuner.folder import write_atomically
from bodqn_tuner.sim.task import COLLISION, SUCCESS, TIMEOUT
from bodqn_tuner.worlds.courses import Course

BLUE, ORANGE, RED, GREEN, GREY, SOLID = "#0072b2", "#e69f00", "#d55e00", "#009e73", "#aab0b8", "#3c434c"
OUTCOMES = {SUCCESS: ("success", BLUE), COLLISION: ("collision", RED), TIMEOUT: ("timeout", ORANGE)}
MAX_FRAMES, FRAME_MILLISECONDS = 120, 80


class Panel(NamedTuple):
    name: str
    course: Course
    episode: Episode


def worth_showing(episodes: Sequence[Episode], count: int) -> list[int]:
    """Return the first few indices, with up to half of the places going to the first failures."""
    failures = [i for i, episode in enumerate(episodes) if episode.outcome != SUCCESS][: count // 2]
    return sorted(list(dict.fromkeys([*failures, *range(len(episodes))]))[:count])


def encode(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind)
    return file.getvalue()


def trajectories(panels: Sequence[Panel], columns: int) -> Figure:
    """Draw each driven path in the colour of its outcome, over the shortest path."""
    figure, axes = _grid(panels, columns)
    for ax, (name, _, episode) in zip(axes, panels, strict=False):
        outcome, colour = OUTCOMES[episode.outcome]
        ax.plot(*episode.poses[:, :2].T, color=colour, linewidth=1.6)
        for track in episode.movers.swapaxes(0, 1):
            ax.plot(*track.T, color=ORANGE, linewidth=0.7, alpha=0.5)
        ax.set_title(f"{name}: {outcome}, {episode.seconds:.0f} s", fontsize=9, parse_math=False)
    return figure


def write_picture(path: Path, panels: Sequence[Panel], radius: float) -> None:
    figure = trajectories(panels, columns=6 if len(panels) > 12 else 4)
    for ax, panel in zip(figure.axes, panels, strict=False):
        x, y, _ = panel.episode.poses[-1]
        ax.add_patch(Circle((x, y), radius, fill=False, color=OUTCOMES[panel.episode.outcome][1]))
    write_atomically(path, encode(figure, path.suffix[1:].lower()))


def write_animation(path: Path, panels: Sequence[Panel], radius: float) -> None:
    """Play the episodes side by side, sped up so that the longest fits into MAX_FRAMES."""
    figure, axes = _grid(panels, columns=4)
    actors = []
    for ax, (name, course, episode) in zip(axes, panels, strict=False):
        ax.set_title(name, fontsize=9, parse_math=False)
        discs = [Circle((0, 0), mover.radius, color=ORANGE) for mover in course.world.movers]
        discs.append(Circle((0, 0), radius, color=BLUE))
        (trail,) = ax.plot([], [], color=BLUE, linewidth=1.4, animated=True)
        actors.append((episode, trail, [ax.add_patch(disc) for disc in discs]))
        for disc in discs:
            disc.set_animated(True)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    background, frames = canvas.copy_from_bbox(figure.bbox), []
    longest = max(len(panel.episode.poses) for panel in panels)
    for step in np.linspace(0, longest - 1, min(longest, MAX_FRAMES)).astype(int):
        canvas.restore_region(background)
        for episode, trail, patches in actors:
            now = min(step, len(episode.poses) - 1)
            trail.set_data(*episode.poses[: now + 1, :2].T)
            figure.draw_artist(trail)
            for patch, centre in zip(patches, [*episode.movers[now], episode.poses[now, :2]], strict=True):
                patch.set(center=centre)
                figure.draw_artist(patch)
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    palette, file = frames[-1].quantize(64), io.BytesIO()
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(file, "GIF", save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0)
    write_atomically(path, file.getvalue())


def _grid(panels: Sequence[Panel], columns: int) -> tuple[Figure, list[Axes]]:
    columns = min(columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = Figure((2.5 * columns, 2.7 * rows))
    figure.subplots_adjust(0.005, 0.005, 0.995, 1 - 0.09 / rows, 0.04, 0.12)
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for ax in axes:
        ax.set_axis_off()
    for ax, panel in zip(axes, panels, strict=False):
        _draw_course(ax, panel.course, panel.episode)
    return figure, axes


def _draw_course(ax: Axes, course: Course, episode: Episode) -> None:
    world = course.world
    low, high = np.array(world.bounds[:2]) - 0.1, np.array(world.bounds[2:]) + 0.1
    if world.floor is not None:  # A building is too large to show whole.
        points = np.vstack([episode.poses[:, :2], episode.shortest_path])
        centre, half = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0).max() / 2 + 1.5
        low, high = centre - half, centre + half
        (left, bottom), (right, top) = (np.maximum(end / world.resolution, 0).astype(int) for end in (low, high))
        part = world.floor[bottom:top, left:right]
        extent = np.array([left, left + part.shape[1], bottom, bottom + part.shape[0]]) * world.resolution
        ax.imshow(part, cmap="gray", vmin=-0.4, vmax=1, origin="lower", extent=tuple(extent))
    ax.add_collection(PolyCollection(list(world.box_corners()), color=SOLID, linewidth=0))
    ax.add_collection(PatchCollection([Circle((x, y), r) for x, y, r in world.cylinders], color=SOLID, linewidth=0))
    ax.add_patch(Circle(course.goal, course.goal_radius, color=GREEN, alpha=0.6, linewidth=0))
    ax.plot(*episode.shortest_path.T, color=GREY, linewidth=1, linestyle="--")
    ax.plot(*episode.poses[0, :2], marker="o", markersize=4, color=BLUE)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")


def write_replay(path: Path, steps: Sequence[Step]) -> None:
    """Draw the ten sector ranges over time, and under them the commands."""
    figure = Figure((10, 5), layout="constrained")
    seen, linear, angular = figure.subplots(3, sharex=True, height_ratios=(3, 1, 1))
    seconds = [step.seconds for step in steps]
    states = np.array([np.full(STATE_SIZE, np.nan) if step.state is None else step.state for step in steps])
    degrees = np.linspace(-81, 81, SECTORS)
    mesh = seen.pcolormesh(seconds, degrees, states[:, :SECTORS].T, vmin=0, vmax=MAX_RANGE, rasterized=True)
    figure.colorbar(mesh, ax=seen, label="nearest return, m")
    seen.set_ylabel("sector, degrees to the left")
    for ax, name, unit in ((linear, "linear", "m/s"), (angular, "angular", "rad/s")):
        ax.step(seconds, [getattr(step.command, name) for step in steps], where="post", color=BLUE, linewidth=0.8)
        ax.set_ylabel(unit)
    angular.set_xlabel("seconds")
    write_atomically(path, encode(figure, path.suffix[1:].lower()))
