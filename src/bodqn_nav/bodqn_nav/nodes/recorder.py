"""A row of `trials.csv`, and a bag, for each goal."""

import fcntl
from pathlib import Path

from bodqn_msgs.msg import GoalEvent, Step

from bodqn_nav.errors import InputError
from bodqn_nav.nodes.bag import Bags
from bodqn_nav.nodes.node import Node, run
from bodqn_nav.trials import INTERRUPTED, Table, Target, Trial


class FolderInUse(InputError):
    pass


class Recorder:
    def __init__(self, node: Node, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = (folder / ".lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FolderInUse(f"{folder}: another recorder is using this folder") from None
        self._node, self._folder, self._table = node, folder, Table(folder)
        numbers = [row["trial"] for row in self._table.rows()] + [path.name[6:] for path in folder.glob("trial_*")]
        self._last_number = max((int(number) for number in numbers if number.isdecimal()), default=0)
        self._trial: Trial | None = None
        self._bags = Bags(node)
        node.create_subscription(GoalEvent, "bodqn/goal", self._on_goal, 100)
        node.create_subscription(Step, "bodqn/step", self._on_step, 100)

    def _on_goal(self, event: GoalEvent) -> None:
        self.end(event.outcome or INTERRUPTED)
        if not event.outcome:
            self._last_number += 1
            target = Target(event.frame, event.x, event.y, event.yaw)
            self._trial = Trial(self._last_number, target, self._node.seconds())
            self._bags.open(self._folder / _bag_name(self._trial))

    def _on_step(self, step: Step) -> None:
        if self._trial:
            self._trial.add(step)

    def end(self, outcome: str = INTERRUPTED) -> None:
        if trial := self._trial:
            self._trial, row = None, trial.row(outcome, self._node.seconds())
            self._table.append(row | {"bag": _bag_name(trial) if self._bags.close() else ""})


def _bag_name(trial: Trial) -> str:
    return f"trial_{trial.number:04}"


class RecorderNode(Node):
    _recorder: Recorder | None = None

    def start(self) -> None:
        folder = self.parameter("record", "trials", "the folder for trials.csv and the bags")
        self._recorder = Recorder(self, Path(folder).expanduser())

    def finish(self) -> None:
        if self._recorder:
            self._recorder.end()


def main() -> int:
    return run(lambda: RecorderNode("recorder"))
