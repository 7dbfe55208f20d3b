"""Dispatch to a GPU: the trials that are waiting leave together, as a wave."""

import contextlib
import itertools
from collections.abc import Hashable, Iterator
from dataclasses import replace

from bodqn_tuner.batched.device import make_device
from bodqn_tuner.study.trial import Trial
from bodqn_tuner.study.workers import Dispatcher, Event, LocalWorkers, waiting

RUN_WAVE = "bodqn_tuner.batched.wave:run_wave"
PROCESSES = 2
"""While one sets up a wave, or the tuner proposes its next, the other has the GPU."""


@contextlib.contextmanager
def on_device(name: str) -> Iterator["Waves"]:
    most = make_device(name).most_trials()
    with LocalWorkers(RUN_WAVE, PROCESSES) as workers:
        yield Waves(workers, most, name)


class Waves:
    """See `Dispatcher`. Each job of `workers` is a wave of up to `most` trials."""

    def __init__(self, workers: Dispatcher, most: int, device: str) -> None:
        self.size = most * workers.size
        self._workers, self._most, self._device, self._numbers = workers, most, device, itertools.count()
        self._waiting: dict[int, Trial] = {}
        self._waves: dict[int, list[int | None]] = {}

    def submit(self, key: int, job: Trial) -> None:
        self._waiting[key] = replace(job, device=self._device)

    def poll(self, timeout: float) -> list[Event]:
        while self._waiting and len(self._waves) < self._workers.size:
            kinds = {key: _kind(key, trial) for key, trial in self._waiting.items()}
            oldest = next(iter(kinds.values()))
            keys = [key for key, kind in kinds.items() if kind == oldest][: self._most]
            self._waves[number := next(self._numbers)] = list(keys)
            self._workers.submit(number, [self._waiting.pop(key) for key in keys])
        events = [waiting(key) for key in self._waiting]
        for number, kind, value in self._workers.poll(timeout):
            members = self._waves[number] if kind == "progress" else self._waves.pop(number)
            values = value if kind == "done" else [value] * len(members)
            events += [Event(key, kind, own) for key, own in zip(members, values, strict=True) if key is not None]
        return events

    def cancel(self, key: int) -> None:
        """The wave goes on, unless nothing else of it is wanted."""
        self._waiting.pop(key, None)
        for number, members in list(self._waves.items()):
            members[:] = [None if member == key else member for member in members]
            if set(members) == {None}:
                del self._waves[number]
                self._workers.cancel(number)


def _kind(key: int, trial: Trial) -> Hashable:
    """Trials of one kind can step together. Within a study, only these things tell kinds apart."""
    return key if trial.keep else (trial.budget.steps, trial.until, trial.test)
