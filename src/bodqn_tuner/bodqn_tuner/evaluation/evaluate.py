"""Evaluating a policy file over many episodes."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bodqn_nav.navigator import Navigator, Pilot, dqn_pilot
from bodqn_nav.perception import View
from bodqn_nav.policy import Policy
from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.robot import Robot
from bodqn_nav.state import SECTORS
from bodqn_tuner.evaluation.baselines import dynamic_window_pilot, random_pilot
from bodqn_tuner.evaluation.episode import Episode, drive_episode
from bodqn_tuner.evaluation.lidars import LIDARS
from bodqn_tuner.evaluation.metrics import summarise
from bodqn_tuner.sim.simulators import SimulatorName, simulator_class
from bodqn_tuner.study.runner import Task, run_all
from bodqn_tuner.study.workers import Dispatcher, LocalWorkers
from bodqn_tuner.worlds.courses import Course, Split, draw_course
from bodqn_tuner.worlds.places import Place

BATCH = {"builtin": 25, "gazebo": 5}
"""Episodes that a worker gets at a time."""


@dataclass(frozen=True)
class Conditions:
    guide: bool = True
    shield: bool = True
    noise: float = 0.0
    """Deviation, in metres, of Gaussian noise on the ten sector ranges."""
    lidar: str = "gazebo"
    pilot: str = "dqn"
    """Or "dwa" or "random", which take only the robot from the policy."""
    seed: int = 0
    split: Split = Split.TEST
    simulator: SimulatorName = "builtin"


BARE = Conditions(guide=False, shield=False)


class Batch(NamedTuple):
    policy: bytes
    place: Place
    conditions: Conditions
    indices: range


def course_of(file: PolicyFile, place: Place, conditions: Conditions, index: int) -> Course:
    return draw_course(place, Robot(**file.robot), conditions.split, conditions.seed, index)


def make_navigator(policy: Policy, conditions: Conditions, rng: Generator) -> Navigator:
    robot = Robot(**policy.file.robot)
    if conditions.pilot == "dqn":
        pilot = dqn_pilot(policy)
    else:
        pilot = dynamic_window_pilot(robot) if conditions.pilot == "dwa" else random_pilot(robot, rng)
    if conditions.noise:
        pilot = _with_noise(pilot, conditions.noise, rng)
    return Navigator(robot, pilot, conditions.guide, conditions.shield)


def _with_noise(pilot: Pilot, deviation: float, rng: Generator) -> Pilot:
    def noisy(state: np.ndarray, view: View) -> np.ndarray:
        state[:SECTORS] += rng.normal(0, deviation, SECTORS)
        return pilot(state, view)

    return noisy


@functools.lru_cache(maxsize=1)
def _load(content: bytes) -> Policy:
    return Policy(PolicyFile(content, "the policy"))


def run_batch(batch: Batch, report: Callable[[None], None] = lambda _: None) -> list[Episode]:
    """Drive some episodes. Each depends only on its index, so the results do not depend on the workers."""
    policy, conditions, episodes = _load(batch.policy), batch.conditions, []
    for index in batch.indices:
        rng = np.random.default_rng([conditions.seed, index])
        course = course_of(policy.file, batch.place, conditions, index)
        navigator, engine = make_navigator(policy, conditions, rng), simulator_class(conditions.simulator)
        episodes.append(drive_episode(navigator, course, LIDARS[conditions.lidar], rng, engine=engine))
        report(None)
    return episodes


def evaluators(
    count: int, episodes: int, simulator: SimulatorName = "builtin"
) -> contextlib.AbstractContextManager[Dispatcher | None]:
    """Return up to `count` workers, or none for so few episodes that starting them would take longer."""
    count = min(count, episodes // (2 * BATCH[simulator]))
    return LocalWorkers(f"{__name__}:{run_batch.__name__}", count) if count > 1 else contextlib.nullcontext()


def drive(
    file: PolicyFile,
    places: Sequence[Place],
    episodes: int,
    conditions: Conditions,
    workers: Dispatcher | None = None,
    show: Callable[[float], None] = lambda _: None,
) -> dict[str, list[Episode]]:
    """Return `episodes` episodes for each place, by its name. `show` gets the share that is done."""
    size = BATCH[conditions.simulator]
    batches = [
        Batch(file.content, place, conditions, range(first, min(first + size, episodes)))
        for place in places
        for first in range(0, episodes, size)
    ]
    finished = {}
    for number, driven in _run(batches, workers):
        finished[number] = driven
        show(len(finished) / len(batches))
    results: dict[str, list[Episode]] = {place.name: [] for place in places}
    for number, batch in enumerate(batches):
        results[batch.place.name] += finished[number]
    return results


def _run(batches: list[Batch], workers: Dispatcher | None) -> Iterator[tuple[int, list[Episode]]]:
    if workers is None:
        yield from enumerate(map(run_batch, batches))
        return
    for task, event in run_all(workers, [Task(number, batch) for number, batch in enumerate(batches)]):
        if event.kind == "lost":
            raise ChildProcessError(f"an evaluation failed because {event.value}")
        if event.kind == "done":
            yield task.tag, event.value


def scores_of(results: dict[str, list[Episode]]) -> dict[str, Any]:
    """Return the scores over all places, with each one's own under "tasks"."""
    overall = summarise([episode for episodes in results.values() for episode in episodes])
    return overall | {"tasks": {name: summarise(episodes) for name, episodes in results.items()}}
