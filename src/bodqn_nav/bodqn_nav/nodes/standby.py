"""A child process of `motion` that stops the base if `motion` dies or hangs while driving. It sends nothing but zero.

A respawned `motion` cannot do that in time: DDS takes from a tenth of a second to several to find the base again.
"""

import contextlib
import os
import select
import subprocess
import sys
import time

import rclpy.node

from bodqn_nav.nodes.base import REPEAT, Base

NAME = "_motion_standby"
HEARTBEAT = 0.1
SILENCE = 0.35
"""Seconds without a heartbeat after which `motion` counts as hung."""
SEARCH_TIME = 10.0
"""Seconds for which it goes on looking for the base, if `motion` dies before that is found."""


class Standby:
    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._spawn()

    def _spawn(self) -> None:
        (their_beats, self._beats), (self._reports, their_reports) = os.pipe(), os.pipe()
        os.set_blocking(self._beats, False)
        os.set_blocking(self._reports, False)
        command = [sys.executable, "-m", __name__, self._topic, str(their_reports)]
        # In a session of its own, it is spared by whatever kills the terminal's processes.
        self._process = subprocess.Popen(command, stdin=their_beats, pass_fds=[their_reports], start_new_session=True)
        os.close(their_beats)
        os.close(their_reports)
        self._moving, self._beat_at, self._listeners = False, 0.0, 0

    def listeners(self) -> int:
        """Return how many subscribers would hear its stop. One that has died is replaced."""
        with contextlib.suppress(BlockingIOError):
            if reports := os.read(self._reports, 2**16):
                self._listeners = reports[-1]
            else:
                self._process.wait()
                os.close(self._beats)
                os.close(self._reports)
                self._spawn()
        return self._listeners

    def beat(self, moving: bool) -> None:
        if moving != self._moving or time.monotonic() - self._beat_at > HEARTBEAT:
            self._moving, self._beat_at = moving, time.monotonic()
            with contextlib.suppress(BlockingIOError, BrokenPipeError):
                os.write(self._beats, b"1" if moving else b"0")


def _stop(base: Base, patience: float) -> None:
    deadline = time.monotonic() + patience
    while not base.connect() and time.monotonic() < deadline:
        time.sleep(0.02)
    for _ in range(6):
        base.send(0.0, 0.0, again=True)
        time.sleep(REPEAT / 6)


def main(topic: str, reports: int) -> None:
    rclpy.init(args=[])
    node = rclpy.node.Node(NAME, namespace=topic.rpartition("/")[0], start_parameter_services=False)
    base, moving, looked_at = Base(node, topic, greets=False), False, 0.0
    reported = 0
    while True:
        if time.monotonic() - looked_at > SILENCE or not reported:
            looked_at = time.monotonic()
            base.connect()
        if (listeners := min(base.listeners(), 255)) != reported:
            reported = listeners
            with contextlib.suppress(BrokenPipeError):
                os.write(reports, bytes([listeners]))
        if not select.select([0], [], [], SILENCE)[0]:
            if moving:
                _stop(base, patience=0.0)
            moving = moving and not base.connect()
        elif beats := os.read(0, 2**16):
            moving = beats.endswith(b"1")
        else:
            break
    if moving:
        _stop(base, SEARCH_TIME)
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
