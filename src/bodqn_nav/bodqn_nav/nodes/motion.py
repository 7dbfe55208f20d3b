"""The only node that drives. The base keeps its last command for ever, so this node runs on its computer."""

import time
from concurrent.futures import ThreadPoolExecutor

from bodqn_nav.nodes.base import Base
from bodqn_nav.nodes.node import Node, run

BASE_PATIENCE = 1.0
"""Seconds for which the node does nothing but look for a base to stop."""


class MotionNode(Node):
    def start(self) -> None:
        self._base = Base(self, "cmd_vel", greets=True)
        deadline = time.monotonic() + BASE_PATIENCE
        while not self._base.connect() and time.monotonic() < deadline:
            time.sleep(0.01)
        with ThreadPoolExecutor() as thread:
            loading = thread.submit(self._load)
            while not loading.done():  # The base may yet appear, and the stop must be repeated.
                time.sleep(0.02)
                self._base.connect()
                self._base.send(0.0, 0.0, again=False)
        self._driver = loading.result()

    def _load(self) -> object:
        from bodqn_nav.nodes.driver import Driver

        return Driver(self, self._base)

    def finish(self) -> None:
        self._base.close()


def main() -> int:
    return run(lambda: MotionNode("motion"))
