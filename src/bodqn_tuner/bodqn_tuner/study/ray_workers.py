"""Dispatch to the CPUs of an existing Ray cluster, whose nodes may come and go."""

import concurrent.futures
import functools
import logging
import os
import pickle
import pkgutil
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from importlib.metadata import distributions, version
from typing import Any

from bodqn_nav.errors import InputError
from bodqn_tuner import own_code
from bodqn_tuner.study.workers import Event, waiting

CONNECTING, JOINING, HEAD_SILENCE = 3.0, 20.0, 10.0
"""Seconds that the head has to accept a connection, to admit us, and to answer later."""
CENSUS_PERIOD = 2.0
_NOT_JOINED = "could not join; it should be a Ray head, and this computer one of its nodes"


class RayWorkers:
    """Tasks that each call `function(job, report)`, as local workers do. `pack` readies a job for another computer."""

    def __init__(self, address: str, function: str, pack: Callable[[Any], Any] = lambda job: job) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        with own_code.explained():
            import ray

        self._ray, self._address, self._pack = ray, address, pack
        if cause := self._why_unreachable():
            raise InputError(f"--ray {address}: {cause}")
        self._join()
        self._task = ray.remote(num_cpus=1, max_retries=0)(_by_value(version("bodqn"), function))
        self._streams: dict[int, Any] = {}
        self._waiting: set[int] = set()
        self._count()

    def __enter__(self) -> "RayWorkers":
        return self

    def __exit__(self, *_: object) -> None:
        if not self._why_unreachable():  # or else it would wait for the head
            self._ray.shutdown()

    def _why_unreachable(self) -> str | None:
        host, _, port = self._address.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
            return "should be the head's HOST:PORT, as 'ray start' prints it"
        try:
            socket.create_connection((host.strip("[]"), int(port)), CONNECTING).close()
        except (OSError, UnicodeError) as error:
            return f"does not answer ({getattr(error, 'strerror', None) or error})"
        return None

    def _join(self) -> None:
        """Ray itself would keep trying for many minutes."""
        options = {"configure_logging": True, "logging_level": logging.CRITICAL, "log_to_driver": False}
        try:
            _in_thread(lambda: self._ray.init(self._address, **options)).result(JOINING)
        except concurrent.futures.TimeoutError:
            raise InputError(f"--ray {self._address}: {_NOT_JOINED}") from None
        except (OSError, RuntimeError, ValueError, self._ray.exceptions.RayError) as error:
            raise InputError(f"--ray {self._address}: {_NOT_JOINED} ({str(error).splitlines()[0]})") from None

    def _count(self) -> None:
        """With no CPU in the cluster, one job waits for the first."""
        try:
            cpus = _in_thread(self._ray.cluster_resources).result(HEAD_SILENCE).get("CPU", 0)
        except (concurrent.futures.TimeoutError, self._ray.exceptions.RayError):
            raise InputError(f"--ray {self._address}: the head has gone; the same command resumes") from None
        self.size, self._counted_at = max(int(cpus), 1), time.monotonic()

    def submit(self, key: int, job: Any) -> None:
        self._streams[key] = self._task.remote(pickle.dumps(self._pack(job)))
        self._waiting.add(key)

    def poll(self, timeout: float) -> list[Event]:
        if time.monotonic() - self._counted_at > CENSUS_PERIOD:
            self._count()
        self._ray.wait(list(self._streams.values()), timeout=timeout)
        events = []
        while ready := set(
            self._ray.wait(list(self._streams.values()), num_returns=len(self._streams) or 1, timeout=0)[0]
        ):
            events += [self._receive(key) for key, stream in list(self._streams.items()) if stream in ready]
        return events + [waiting(key) for key in self._waiting]

    def _receive(self, key: int) -> Event:
        self._waiting.discard(key)
        try:
            kind, value = self._ray.get(next(self._streams[key]))
        except self._ray.exceptions.RayTaskError as error:
            if not isinstance(error.cause, MemoryError):
                raise RuntimeError(f"in a worker:\n{error}") from None
            kind, value = "lost", "its worker ran out of memory"
        except self._ray.exceptions.RayError as error:
            kind, value = "lost", f"its worker was lost ({type(error).__name__})"
        if kind == "error":
            raise InputError(value)
        if kind in ("done", "lost"):
            del self._streams[key]
        return waiting(key) if kind == "started" else Event(key, kind, value)

    def cancel(self, key: int) -> None:
        self._waiting.discard(key)
        self._ray.cancel(self._streams.pop(key), force=True)


def _by_value(wanted: str, function: str) -> Callable[[bytes], Iterator[tuple[str, Any]]]:
    """Return the task. Ray sends a nested function's code, so a node that lacks bodqn can still say so."""

    def task(job: bytes) -> Iterator[tuple[str, Any]]:
        if (found := next((d.version for d in distributions(name="bodqn")), "none")) != wanted:
            yield "error", f"the Ray node {socket.gethostname()} needs bodqn {wanted}, and has {found}"
            return
        yield "started", None  # from now on, silence counts
        from bodqn_tuner.study.ray_workers import stream

        yield from stream(function, pickle.loads(job))

    return task


@functools.cache
def _job_thread() -> concurrent.futures.Executor:
    """One for all of a worker's jobs, since a Gazebo server ends with the thread that started it."""
    return concurrent.futures.ThreadPoolExecutor(1)


def stream(function: str, job: Any) -> Iterator[tuple[str, Any]]:
    """Run a job, and yield its reports and then its result."""
    news: queue.SimpleQueue[tuple[str, Any] | None] = queue.SimpleQueue()
    future = _job_thread().submit(
        pkgutil.resolve_name(function), job, lambda progress: news.put(("progress", progress))
    )
    future.add_done_callback(lambda _: news.put(None))
    while item := news.get():
        yield item
    try:
        yield "done", future.result()
    except InputError as error:
        yield "error", f"on the Ray node {socket.gethostname()}: {error}"


def _in_thread(function: Callable[[], Any]) -> concurrent.futures.Future[Any]:
    """An executor's thread would keep the process from ending."""
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
