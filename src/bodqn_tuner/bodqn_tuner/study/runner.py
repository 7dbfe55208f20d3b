"""Keeping a dispatcher busy, and retrying the jobs whose workers are lost."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from bodqn_tuner.study.workers import Dispatcher, Event

ATTEMPTS = 3
SILENCE = 600.0
"""Seconds without a word after which a worker counts as hung."""

Tag = TypeVar("Tag")


@dataclass
class Task(Generic[Tag]):
    tag: Tag
    job: Any
    """What the worker gets. Change it to make a retry start from somewhere else."""
    attempts: int = 0
    heard_at: float = 0.0


def run_tasks(
    dispatcher: Dispatcher, next_task: Callable[[list[Tag]], Task[Tag] | None]
) -> Iterator[tuple[Task[Tag], Event]]:
    """Yield the events of tasks until none is running and `next_task` has no more.

    `next_task` gets the tags of the running tasks whenever a worker is free. A task is reported as lost only
    when its last attempt is.
    """
    running: dict[int, Task[Tag]] = {}
    keys = itertools.count()

    def start(task: Task[Tag]) -> None:
        key = next(keys)
        running[key], task.attempts, task.heard_at = task, task.attempts + 1, time.monotonic()
        dispatcher.submit(key, task.job)

    while True:
        while len(running) < dispatcher.size and (new := next_task([task.tag for task in running.values()])):
            start(new)
        if not running:
            return
        events = dispatcher.poll(timeout=1.0)
        for event in events:
            running[event.key].heard_at = time.monotonic()
        for key, task in running.items():
            if time.monotonic() - task.heard_at > SILENCE:
                dispatcher.cancel(key)
                events.append(Event(key, "lost", "its worker stopped answering"))
        for event in events:
            task = running[event.key] if event.kind == "progress" else running.pop(event.key)
            if event.kind == "lost" and task.attempts < ATTEMPTS:
                start(task)
            else:
                yield task, event


def run_all(dispatcher: Dispatcher, tasks: list[Task[Tag]]) -> Iterator[tuple[Task[Tag], Event]]:
    waiting = iter(tasks)
    return run_tasks(dispatcher, lambda _: next(waiting, None))
