"""Dispatch: submit, poll and cancel, with local processes as the workers."""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import pkgutil
import signal
import threading
import traceback
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from bodqn_nav.errors import InputError
from bodqn_tuner.study.trial import Progress


class Event(NamedTuple):
    key: int
    kind: Literal["progress", "done", "lost"]
    value: Any


def waiting(key: int) -> Event:
    """Return the news of a job that has no worker yet, and so has not hung."""
    return Event(key, "progress", Progress(0.0, {}))


class Dispatcher(Protocol):
    @property
    def size(self) -> int:
        """How many jobs can run at once."""

    def submit(self, key: int, job: Any) -> None:
        """Start a job. Fewer than `size` must be running."""

    def poll(self, timeout: float) -> list[Event]:
        """Wait for news of the running jobs. An exception in a job is raised here."""

    def cancel(self, key: int) -> None:
        """End a job at once, with no further event."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class _Worker:
    process: multiprocessing.process.BaseProcess
    pipe: multiprocessing.connection.Connection
    key: int | None = None

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class LocalWorkers:
    """Processes that each call `function(job, report)`, which is named as "module:function"."""

    def __init__(self, function: str, size: int) -> None:
        self.size, self._function = size, function
        self._workers = [self._start() for _ in range(size)]

    def __enter__(self) -> "LocalWorkers":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for worker in self._workers:
            worker.end()

    def _start(self) -> _Worker:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._function, theirs), daemon=True)
        process.start()
        theirs.close()
        return _Worker(process, ours)

    def _replace(self, worker: _Worker) -> None:
        worker.end()
        self._workers[self._workers.index(worker)] = self._start()

    def submit(self, key: int, job: Any) -> None:
        worker = next(worker for worker in self._workers if worker.key is None)
        worker.key = key
        with contextlib.suppress(OSError):  # it has died, which `poll` reports
            worker.pipe.send(job)

    def poll(self, timeout: float) -> list[Event]:
        busy = [(worker.key, worker) for worker in self._workers if worker.key is not None]
        ready = multiprocessing.connection.wait([worker.pipe for _, worker in busy], timeout)
        return [self._receive(key, worker) for key, worker in busy if worker.pipe in ready]

    def _receive(self, key: int, worker: _Worker) -> Event:
        try:
            kind, value = worker.pipe.recv()
        except (EOFError, OSError):
            self._replace(worker)
            return Event(key, "lost", f"its worker died with exit code {worker.process.exitcode}")
        if kind != "progress":
            worker.key = None
        if kind == "error":
            raise value
        return Event(key, kind, value)

    def cancel(self, key: int) -> None:
        self._replace(next(worker for worker in self._workers if worker.key == key))


def given_or_local(given: Dispatcher | None, function: str, size: int) -> contextlib.AbstractContextManager[Dispatcher]:
    return contextlib.nullcontext(given) if given else LocalWorkers(function, size)


def _serve(name: str, pipe: multiprocessing.connection.Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is the parent's to handle
    threading.Thread(target=_die_with_parent, daemon=True).start()
    function = pkgutil.resolve_name(name)
    with contextlib.suppress(EOFError, BrokenPipeError, ConnectionResetError):
        while True:
            job = pipe.recv()
            try:
                pipe.send(("done", function(job, lambda progress: pipe.send(("progress", progress)))))
            except InputError as error:
                pipe.send(("error", error))
            except MemoryError:
                os._exit(1)
            except Exception:
                pipe.send(("error", RuntimeError(f"in a worker:\n{traceback.format_exc()}")))


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
