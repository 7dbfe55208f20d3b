"""A study: search, confirm the finalists on new seeds, and train the winner to the end."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bodqn_nav.errors import InputError
from bodqn_tuner.folder import write_atomically
from bodqn_tuner.search.methods import History, Observation, Proposal, latest
from bodqn_tuner.search.space import Point, Space
from bodqn_tuner.study.choice import make_method
from bodqn_tuner.study.runner import Task, run_all, run_tasks
from bodqn_tuner.study.search import Run, Search
from bodqn_tuner.study.settings import StudySettings
from bodqn_tuner.study.store import Record, Stage, Store
from bodqn_tuner.study.trial import Budget, Result, Trial
from bodqn_tuner.study.workers import Dispatcher, Event

CONFIRMATION_LENGTH = 3
"""A finalist trains this many times as long as a trial, which favours settings that keep improving."""
VALIDATION_SHARE = 0.15
"""Of the final training's time, for its validations and checkpoints, which its budget does not count."""
HEADROOM = 0.9
"""The share of the rest that it plans to use, so that its time cap seldom binds."""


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
        on_record: Callable[[Stage, Record], None] = lambda *_: None,
    ) -> None:
        self._settings, self._space, self._store = settings, space, store
        self._dispatcher, self._make_trial, self._show = dispatcher, make_trial, show
        self._on_record = on_record
        spent = max((r.finished_at for records in store.records.values() for r in records), default=0.0)
        self._zero, self._total = started - spent, 60 * settings.minutes
        self._search_ends, self._confirmation_ends, self._training_ends = (self._total * s for s in settings.stages_end)

    def clock(self) -> float:
        return time.monotonic() - self._zero

    def search(self, defaults: Point) -> None:
        """Run trials until their cap, the search's share of the time, or the method's end, and note the finalists."""
        if "finalists" in self._store.notes:
            return
        settings, records, deadline = self._settings, self._store.records["search"], self._search_ends
        budget = settings.trial.model_copy(update={"seconds": min(settings.trial.seconds or deadline, deadline / 4)})
        earlier = [Observation(*fields) for fields in self._store.notes.get("earlier", [])]
        first = [Proposal(point, "earlier") for point in self._store.notes.get("earlier_leaders", [])]
        first += [Proposal(defaults, "default")] if settings.try_defaults else []
        start = first[0].point if first else defaults
        method = make_method(settings, self._space, start, earlier, len(records), self._dispatcher.size)

        def make_trial(run: Run) -> Trial:
            # With several seeds, every trial gets the same ones, so that their differences are paired.
            seed = self._seed("search", run.repeat if settings.seeds_per_trial > 1 else run.proposal.trial or 0)
            return self._trial(run.proposal.point, seed, budget)

        search = Search(settings, method, first, records, make_trial, self._store.folder)
        activity = _searching(search.history())
        for task, event in run_tasks(
            self._dispatcher, lambda running: search.next_task(running, self._dispatcher.size, self.clock() / deadline)
        ):
            if event.kind != "progress":
                (point, origin, fidelity, number), repeat = task.tag
                search.keep(task.tag, event.value.checkpoint if event.kind == "done" else None)
                self._record("search", point, origin, task.job, event, trial=number, fidelity=fidelity, repeat=repeat)
                self._store.sum_up(history := search.history(), self._space, paused_too=False)
                activity = _searching(history)
            self.tell(activity)

        from bodqn_tuner.search.finalists import finalists  # slow to import, so not before the workers have started

        self._store.sum_up(search.history(), self._space, paused_too=True)
        if not (chosen := finalists(search.history(), self._space, settings.finalists)):
            cause = next((r.failure for r in reversed(records) if r.failure), f"it had no {settings.objective}")
            raise InputError(f"every trial failed; the last because {cause}")
        search.end()
        self._store.note("finalists", [observation.trial for observation in chosen])

    def confirm(self) -> Point:
        """Return the finalist with the best mean over new seeds. The scores that made it a finalist do not count."""
        settings, finalists = self._settings, self._store.notes["finalists"]
        searched = {record.trial: record.point for record in self._store.records["search"]}
        points = {f"trial {number}": searched[number] for number in finalists}
        if len(points) == 1:
            return self._crown(searched[finalists[0]])
        runs = [(name, self._seed("confirmation", i)) for i in range(settings.confirmations) for name in points]
        rounds = -(-len(runs) // self._dispatcher.size)
        budget = _longer(settings.trial, CONFIRMATION_LENGTH, (self._confirmation_ends - self._search_ends) / rounds)

        records = self._store.records["confirmation"]
        done = {(record.origin, record.seed) for record in records}
        tasks = [Task(name, self._trial(points[name], seed, budget)) for name, seed in runs if (name, seed) not in done]
        for task, event in run_all(self._dispatcher, tasks):
            if event.kind != "progress":
                self._record("confirmation", points[task.tag], task.tag, task.job, event)
            self.tell(f"confirming {len(points)} finalists: {len(records)} of {len(runs)} runs")
        values = {
            name: [-np.inf if r.value is None else r.value for r in records if r.origin == name] for name in points
        }
        return self._crown(points[max(points, key=lambda name: np.mean(values[name]))])

    def _crown(self, winner: Point) -> Point:
        if "winner" not in self._store.notes:
            self._store.note("winner", winner)
        return winner

    def test(self, point: Point, budget: Budget, seeds: int) -> list[Record]:
        """Train some settings on new seeds, and score them on test worlds."""
        records, wanted = self._store.records["final"], [self._seed("final", i) for i in range(seeds)]
        trials = [self._trial(point, seed, budget) for seed in wanted if seed not in {r.seed for r in records}]
        tasks = [Task(None, replace(trial, test=self._settings.test_episodes)) for trial in trials]
        for task, event in run_all(self._dispatcher, tasks):
            if event.kind != "progress":
                self._record("final", point, "test", task.job, event)
            self.tell("testing the winner")
        return records

    def final_budget(self, winner: Point, runs: int) -> Budget:
        """Return the budget of each of the last `runs` trainings. Once chosen, it is kept."""
        if "final_budget" not in self._store.notes:
            seconds = (1 - VALIDATION_SHARE) * max(self._training_ends - self.clock(), 0.1 * self._total)
            seconds /= -(-runs // self._dispatcher.size)
            own = [r for r in self._store.records["confirmation"] or self._store.records["search"] if r.point == winner]
            rate = sum(r.steps for r in own) / max(sum(r.seconds for r in own), 1e-3)
            searched = {(r.trial, r.repeat): r.steps for r in self._store.records["search"]}
            steps = min(HEADROOM * rate * seconds, sum(searched.values()))
            budget = self._settings.final or Budget(steps=max(int(float(f"{steps:.2g}")), 1), seconds=seconds)
            self._store.note("final_budget", budget.model_dump())
        return Budget(**self._store.notes["final_budget"])

    def train(self, trials: dict[str, Trial], folder: Path) -> None:
        """Run the last trainings, and write the policy of each to the file by which it is named.

        A learner that exports no policy leaves its checkpoint instead.
        """
        done = {record.origin for record in self._store.records["final"]}
        checkpoints = {name: (folder / name).with_suffix(".checkpoint.npz") for name in trials}
        tasks = [
            Task(name, replace(trial, keep=True, checkpoint=path.read_bytes() if path.exists() else None))
            for (name, trial), path in zip(trials.items(), checkpoints.values(), strict=True)
            if name not in done or ("exports" in self._store.notes and not (folder / name).exists())
        ]
        shares = dict.fromkeys((task.tag for task in tasks), 0.0)
        for task, event in run_all(self._dispatcher, tasks):
            if event.kind == "lost":
                raise InputError(f"the final training failed: {event.value}; the same command resumes it")
            if event.value.checkpoint and not getattr(event.value, "policy", None):
                write_atomically(checkpoints[task.tag], event.value.checkpoint)
                task.job = replace(task.job, checkpoint=event.value.checkpoint)
            if event.kind == "done":
                if "validation" not in event.value.scores:
                    raise InputError(f"the final training failed: {event.value.failure}")
                if event.value.policy:
                    write_atomically(folder / task.tag, event.value.policy)
                    self._store.note("exports", True)
                if task.tag not in done:
                    self._record("final", {}, task.tag, task.job, event)
                if event.value.policy:
                    checkpoints[task.tag].unlink(missing_ok=True)
            shares[task.tag] = event.value.share if event.kind == "progress" else 1.0
            self.tell(f"training the winner: {np.mean([*shares.values()]):.0%}")

    def final_seed(self) -> int:
        return self._seed("final", 0)

    def _seed(self, stage: Stage, index: int) -> int:
        return int(np.random.SeedSequence([self._settings.seed, index, *stage.encode()]).generate_state(1)[0])

    def _trial(self, point: Point, seed: int, budget: Budget) -> Trial:
        return replace(self._make_trial(point, seed, budget), threshold=self._settings.threshold)

    def _record(self, stage: Stage, point: Point, origin: str, job: Trial, event: Event, **place: Any) -> None:
        result = event.value if event.kind == "done" else Result({}, failure=event.value)
        value = None if result.failure else self._settings.value_of(result.scores)
        outcome = (value, result.scores, result.steps, result.seconds, result.curves, result.failure)
        record = Record(point, origin, job.seed, *outcome, self.clock(), result.cost, **place)
        self._store.add(stage, record)
        self._on_record(stage, record)

    def tell(self, activity: str) -> None:
        self._show(Status(activity, min(self.clock() / self._total, 1.0), max(self._total - self.clock(), 0.0)))


def _searching(history: History) -> str:
    best = max((o.value for o in history), default=-np.inf)
    return f"searching: {len(latest(history))} trials" + (f", best {best:.3f}" if np.isfinite(best) else "")


def _longer(budget: Budget, factor: int, most_seconds: float) -> Budget:
    """Stretch a budget of steps. One of episodes is the paper's protocol, and stays."""
    seconds = min(factor * (budget.seconds or most_seconds), most_seconds)
    return Budget(steps=budget.steps and factor * budget.steps, episodes=budget.episodes, seconds=seconds)
