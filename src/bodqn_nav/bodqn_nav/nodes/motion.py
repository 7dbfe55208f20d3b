"""The only publisher of `cmd_vel`. The base keeps its last command for ever, so this node runs on its computer."""

import time

from bodqn_nav.nodes.base import Base
from bodqn_nav.nodes.node import Node, run

BASE_PATIENCE = 1.0
"""Seconds for which the node looks for a base to stop, before it spends a few on loading the rest."""


class MotionNode(Node):
    def start(self) -> None:
        self._base = Base(self)
        deadline = time.monotonic() + BASE_PATIENCE
        while not self._base.connect() and time.monotonic() < deadline:
            time.sleep(0.01)
        for _ in range(5):
            time.sleep(0.02)
            self._base.send(0.0, 0.0, again=True)
        from bodqn_nav.nodes.driver import Driver

        self._driver = Driver(self, self._base)

    def finish(self) -> None:
        self._base.close()


def main() -> int:
    return run(lambda: MotionNode("motion"))
