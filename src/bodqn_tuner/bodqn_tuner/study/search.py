"""The search: turning a method's proposals into runs, one for each seed and rung, and the runs into a history."""

import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bodqn_tuner.folder import write_atomically
from bodqn_tuner.search.methods import Method, Observation, Proposal, latest
from bodqn_tuner.study.runner import Task
from bodqn_tuner.study.settings import StudySettings
from bodqn_tuner.study.store import Record
from bodqn_tuner.study.trial import Trial

MOST_PAUSED = 40
"""Trials whose checkpoints are kept at each rung. Another, if promoted, trains again from its seed."""


class Run(NamedTuple):
    proposal: Proposal
    repeat: int


def history_of(records: Sequence[Record], seeds: int) -> list[Observation]:
    """Return an observation for each trial and rung whose seeds have all been run."""
    history, costs, values = [], defaultdict[int, float](float), defaultdict[tuple[int, float], list[float]](list)
    for record in records:
        costs[record.trial] += record.cost
        (own := values[record.trial, record.fidelity]).append(-math.inf if record.value is None else record.value)
        if len(own) == seeds:
            history.append(
                Observation(record.trial, record.point, sum(own) / seeds, record.fidelity, costs[record.trial])
            )
    return history


class Search:
    """`records` is the store's list, which grows as runs end."""

    def __init__(
        self,
        settings: StudySettings,
        method: Method,
        first: Sequence[Proposal],
        records: Sequence[Record],
        make_trial: Callable[[Run], Trial],
        folder: Path,
    ) -> None:
        self._settings, self._method, self._first, self._records = settings, method, first, records
        self._make_trial, self._paused, self._seeds = make_trial, folder / ".paused", settings.seeds_per_trial
        self._known, self._history = 0, list[Observation]()
        done = {(r.trial, r.fidelity, r.repeat) for r in records}
        begun = {(r.trial, r.fidelity): Proposal(r.point, r.origin, r.fidelity, r.trial) for r in records}
        self._queue = [Run(p, i) for key, p in begun.items() for i in range(self._seeds) if (*key, i) not in done]

    def history(self) -> list[Observation]:
        if self._known != len(self._records):
            self._known, self._history = len(self._records), history_of(self._records, self._seeds)
        return self._history

    def next_task(self, running: Sequence[Run], workers: int, time_used: float) -> Task[Run] | None:
        if not self._queue:
            count = -(-(workers - len(running)) // self._seeds)
            proposals = self._propose(running, count, self._settings.most_trials(workers), time_used)
            self._queue = [Run(proposal, repeat) for proposal in proposals for repeat in range(self._seeds)]
        if not self._queue:
            return None
        run = self._queue.pop(0)
        path = self._checkpoint(run.proposal.trial, run.repeat)
        saved = path.read_bytes() if run.proposal.origin == "promoted" and path.exists() else None
        return Task(run, replace(self._make_trial(run), until=run.proposal.fidelity, checkpoint=saved))

    def _propose(self, running: Sequence[Run], count: int, most: int, time_used: float) -> list[Proposal]:
        """Return up to `count` proposals: promotions, then those that were to come first, then the method's."""
        history, pending = self.history(), list({run.proposal.trial: run.proposal for run in running}.values())
        numbers = {r.trial for r in self._records} | {p.trial for p in pending}
        if numbers and time_used >= 1:
            return []
        progress, chosen = max(len(numbers) / most, time_used), list[Proposal]()
        while len(chosen) < count and (promotion := self._method.promote(history, pending + chosen, progress)):
            chosen.append(promotion)
        room = max(min(count - len(chosen), most - len(numbers)), 0)
        free = [number for number in range(len(numbers) + room) if number not in numbers][:room]
        first = [number for number in free if number < len(self._first)]
        chosen += [self._first[n]._replace(trial=n, fidelity=self._method.first_fidelity) for n in first]
        if rest := free[len(first) :]:
            proposals = self._method.propose_many(history, pending + chosen, progress, len(rest))
            chosen += [p._replace(trial=rest.pop(0)) if p.trial is None else p for p in proposals]
        return chosen

    def keep(self, run: Run, checkpoint: bytes | None) -> None:
        """Keep a paused run's checkpoint, and drop those of its rung that are least likely to be wanted."""
        path = self._checkpoint(run.proposal.trial, run.repeat)
        if not checkpoint:
            path.unlink(missing_ok=True)
            return
        self._paused.mkdir(exist_ok=True)
        write_atomically(path, checkpoint)
        rung = [o for o in latest(self.history()).values() if o.fidelity == run.proposal.fidelity]
        for index in np.argsort([-o.value for o in rung])[MOST_PAUSED:]:
            for repeat in range(self._seeds):
                self._checkpoint(rung[index].trial, repeat).unlink(missing_ok=True)

    def _checkpoint(self, trial: int | None, repeat: int) -> Path:
        return self._paused / f"{trial}-{repeat}.npz"

    def end(self) -> None:
        shutil.rmtree(self._paused, ignore_errors=True)
