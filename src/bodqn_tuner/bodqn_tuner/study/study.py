"""A study: search, confirm the finalists on new seeds, and train the winner to the end."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bodqn_nav.errors import InputError
from bodqn_tuner.folder import write_atomically
from bodqn_tuner.search.methods import History, Method, Proposal
from bodqn_tuner.search.space import Point, Space
from bodqn_tuner.study.runner import Task, run_all, run_tasks
from bodqn_tuner.study.settings import StudySettings
from bodqn_tuner.study.store import Record, Stage, Store
from bodqn_tuner.study.trial import Budget, Result, Trial
from bodqn_tuner.study.workers import Dispatcher, Event

CONFIRMATION_LENGTH = 3
"""A finalist trains this many times as long as a trial, which favours settings that keep improving."""
FINALIST_SPACING = 0.2
"""Finalists differ by this share of some range. A search ends in a cluster, and its members would tell the same."""
HEADROOM = 0.9
"""The share of the time left that the final training plans to use, so that its time cap seldom binds."""


class Status(NamedTuple):
    activity: str
    share: float
    """Of the whole run."""
    seconds_left: float


class Study:
    """Every method picks up where a killed run of it left off."""

    def __init__(
        self,
        settings: StudySettings,
        space: Space,
        store: Store,
        dispatcher: Dispatcher,
        make_trial: Callable[[Point, int, Budget], Trial],
        show: Callable[[Status], None],
        started: float,
    ) -> None:
        self._settings, self._space, self._store = settings, space, store
        self._dispatcher, self._make_trial, self._show = dispatcher, make_trial, show
        spent = max((r.finished_at for records in store.records.values() for r in records), default=0.0)
        self._zero, self._total = started - spent, 60 * settings.minutes
        self._search_ends, self._confirmation_ends, self._training_ends = (self._total * s for s in settings.stages_end)

    def clock(self) -> float:
        return time.monotonic() - self._zero

    def search(self, method: Method, first: Point | None = None) -> None:
        """Run trials, starting with `first`, until their cap, the search's share of the time, or convergence."""
        settings, records = self._settings, self._store.records["search"]
        deadline = self._search_ends
        budget = settings.trial.model_copy(update={"seconds": min(settings.trial.seconds or deadline, deadline / 4)})

        def next_task(running: list[Proposal]) -> Task[Proposal] | None:
            count, history = len(records) + len(running), _history(records)
            progress = max(count / settings.trials, self.clock() / deadline)
            if (count and progress >= 1) or method.converged(history):
                return None
            pending = [other.point for other in running]
            proposal = Proposal(first, "default") if first and not count else method.propose(history, pending, progress)
            return Task(proposal, self._make_trial(proposal.point, self._seed("search", count), budget))

        if "finalists" in self._store.notes:
            return
        for task, event in run_tasks(self._dispatcher, next_task):
            if event.kind != "progress":
                self._record("search", task.tag.point, task.tag.origin, task.job, event)
            best = max((r.value for r in records if r.value is not None), default=None)
            self.tell(f"searching: {len(records)} trials" + ("" if best is None else f", best {best:.3f}"))
        if all(record.value is None for record in records):
            raise InputError(f"every trial failed; the last because {records[-1].failure}")
        ranked = [int(i) for i in np.argsort(-method.merits(_history(records))) if records[i].value is not None]
        places, finalists = self._space.encode([record.point for record in records]), ranked[:1]
        for number in ranked:
            if np.abs(places[finalists] - places[number]).max(1).min() >= FINALIST_SPACING:
                finalists.append(number)
        self._store.note("finalists", finalists[: settings.finalists])

    def confirm(self) -> Point:
        """Return the finalist with the best mean over new seeds. The scores that made it a finalist do not count."""
        settings, finalists = self._settings, self._store.notes["finalists"]
        points = {f"trial {number}": self._store.records["search"][number].point for number in finalists}
        runs = [(name, self._seed("confirmation", i)) for i in range(settings.confirmations) for name in points]
        rounds = -(-len(runs) // self._dispatcher.size)
        budget = _longer(settings.trial, CONFIRMATION_LENGTH, (self._confirmation_ends - self._search_ends) / rounds)

        records = self._store.records["confirmation"]
        done = {(record.origin, record.seed) for record in records}
        tasks = [
            Task(name, self._make_trial(points[name], seed, budget)) for name, seed in runs if (name, seed) not in done
        ]
        for task, event in run_all(self._dispatcher, tasks):
            if event.kind != "progress":
                self._record("confirmation", points[task.tag], task.tag, task.job, event)
            self.tell(f"confirming {len(points)} finalists: {len(records)} of {len(runs)} runs")
        return points[max(points, key=lambda name: _history([r for r in records if r.origin == name]).values.mean())]

    def final_budget(self, winner: Point, runs: int) -> Budget:
        """Return the budget of each of the last `runs` trainings. Once chosen, it is kept."""
        if "final_budget" not in self._store.notes:
            seconds = max(self._training_ends - self.clock(), 0.1 * self._total)
            seconds /= -(-runs // self._dispatcher.size)
            own = [r for r in self._store.records["confirmation"] if r.point == winner]
            rate = sum(r.steps for r in own) / max(sum(r.seconds for r in own), 1e-3)
            steps = min(HEADROOM * rate * seconds, sum(r.steps for r in self._store.records["search"]))
            budget = self._settings.final or Budget(steps=max(int(float(f"{steps:.2g}")), 1), seconds=seconds)
            self._store.note("final_budget", budget.model_dump())
        return Budget(**self._store.notes["final_budget"])

    def train(self, trials: dict[str, Trial], folder: Path) -> None:
        """Run the last trainings, and write the policy of each to the file by which it is named."""
        done = {record.origin for record in self._store.records["final"]}
        checkpoints = {name: (folder / name).with_suffix(".checkpoint.npz") for name in trials}
        tasks = [
            Task(name, replace(trial, keep=True, checkpoint=path.read_bytes() if path.exists() else None))
            for (name, trial), path in zip(trials.items(), checkpoints.values(), strict=True)
            if name not in done or not (folder / name).exists()
        ]
        shares = dict.fromkeys((task.tag for task in tasks), 0.0)
        for task, event in run_all(self._dispatcher, tasks):
            if event.kind == "lost":
                raise InputError(f"the final training failed: {event.value}; the same command resumes it")
            if event.kind == "done":
                write_atomically(folder / task.tag, event.value.policy)
                if task.tag not in done:
                    self._record("final", {}, task.tag, task.job, event)
                checkpoints[task.tag].unlink(missing_ok=True)
            elif event.value.checkpoint:
                write_atomically(checkpoints[task.tag], event.value.checkpoint)
                task.job = replace(task.job, checkpoint=event.value.checkpoint)
            shares[task.tag] = event.value.share if event.kind == "progress" else 1.0
            self.tell(f"training the winner: {min(shares.values()):.0%}")

    def final_seed(self) -> int:
        return self._seed("final", 0)

    def _seed(self, stage: Stage, index: int) -> int:
        return int(np.random.SeedSequence([self._settings.seed, index, *stage.encode()]).generate_state(1)[0])

    def _record(self, stage: Stage, point: Point, origin: str, trial: Trial, event: Event) -> None:
        result = event.value if event.kind == "done" else Result({}, failure=event.value)
        value = None if result.failure else result.scores.get(self._settings.objective)
        cost = (result.steps, result.seconds)
        record = Record(
            point, origin, trial.seed, value, result.scores, *cost, result.curves, result.failure, self.clock()
        )
        self._store.add(stage, record, self._space)

    def tell(self, activity: str) -> None:
        self._show(Status(activity, min(self.clock() / self._total, 1.0), max(self._total - self.clock(), 0.0)))


def _history(records: list[Record]) -> History:
    values = np.array([-np.inf if record.value is None else record.value for record in records])
    return History([record.point for record in records], values)


def _longer(budget: Budget, factor: int, most_seconds: float) -> Budget:
    """Stretch a budget of steps. One of episodes is the paper's protocol, and stays."""
    seconds = min(factor * (budget.seconds or most_seconds), most_seconds)
    return Budget(steps=budget.steps and factor * budget.steps, episodes=budget.episodes, seconds=seconds)
