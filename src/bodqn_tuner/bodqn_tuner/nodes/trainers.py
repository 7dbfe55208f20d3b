"""Dispatch to trainer nodes, which may come and go."""

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bodqn_msgs.action import RunTrial
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String

from bodqn_nav.errors import InputError
from bodqn_nav.nodes.node import Node
from bodqn_tuner.nodes.parcels import pack, unpack
from bodqn_tuner.study.trial import Progress, Result, Trial
from bodqn_tuner.study.workers import Event, waiting

ROLL_CALL = "trainers"
"""The topic on which each trainer keeps saying the name of its action."""
HEARTBEAT, SILENCE = 0.5, 5.0
"""Seconds between two of those, and without one after which a trainer counts as gone."""
ACCEPTANCE = 20.0
"""Seconds that a trainer has to accept a trial."""


@dataclass
class _Trainer:
    client: Any
    heard_at: float = 0.0
    key: int | None = None
    sent_at: float = 0.0
    accepted: Any = None
    result: Any = None


class TrainerNodes:
    """See `Dispatcher`. Its node spins only in `poll`, and only that time counts towards a trainer's silence."""

    def __init__(self, node: Node, on_wait: Callable[[], None]) -> None:
        self._node, self._on_wait, self._executor = node, on_wait, SingleThreadedExecutor()
        self._executor.add_node(node)
        self.trainers: dict[str, _Trainer] = {}
        self._waiting: dict[int, Trial] = {}
        self._events: list[Event] = []
        self._clock = 0.0
        node.create_subscription(String, ROLL_CALL, self._on_heartbeat, 100)

    @property
    def size(self) -> int:
        """With no trainer, one trial waits for the first."""
        return max(len(self.trainers), 1)

    def is_starved(self) -> bool:
        return bool(self._waiting) and not self.trainers and self._clock > SILENCE

    def submit(self, key: int, job: Trial) -> None:
        self._waiting[key] = job

    def cancel(self, key: int) -> None:
        self._waiting.pop(key, None)
        for trainer in self.trainers.values():
            if trainer.key == key:
                trainer.key = None
                if trainer.accepted.done():
                    trainer.accepted.result().cancel_goal_async()

    def poll(self, timeout: float) -> list[Event]:
        deadline = self._clock + timeout
        while not self._events and self._clock < deadline:
            began = time.monotonic()
            self._executor.spin_once(timeout_sec=0.1)
            self._clock += min(time.monotonic() - began, 1.0)
            for name, trainer in list(self.trainers.items()):
                self._attend(name, trainer)
        self._on_wait()
        events, self._events = self._events, []
        return events + [waiting(key) for key in self._waiting]

    def _on_heartbeat(self, action: String) -> None:
        if action.data not in self.trainers:
            self._node.get_logger().info(f"{_short(action.data)} has joined")
            self.trainers[action.data] = _Trainer(ActionClient(self._node, RunTrial, action.data))
        self.trainers[action.data].heard_at = self._clock

    def _attend(self, name: str, trainer: _Trainer) -> None:
        unheard = trainer.key is not None and not trainer.accepted.done() and self._clock - trainer.sent_at > ACCEPTANCE
        if unheard or self._clock - trainer.heard_at > SILENCE:
            self._node.get_logger().warning(f"{_short(name)} has gone")
            self.trainers.pop(name).client.destroy()
            if trainer.key is not None:
                self._events.append(Event(trainer.key, "lost", f"{_short(name)} stopped answering"))
        elif trainer.key is None:
            if self._waiting and self._clock - trainer.heard_at < 2 * HEARTBEAT and trainer.client.server_is_ready():
                self._send(trainer, next(iter(self._waiting)))
        elif trainer.accepted.done() and not trainer.result:
            trainer.result = trainer.accepted.result().get_result_async()
        elif trainer.result and trainer.result.done():
            key, trainer.key, answer = trainer.key, None, trainer.result.result().result
            if answer.error and not answer.lost:
                raise InputError(answer.error)
            self._events.append(
                Event(key, "lost", answer.error) if answer.lost else Event(key, "done", unpack(Result, answer.result))
            )

    def _send(self, trainer: _Trainer, key: int) -> None:
        goal = RunTrial.Goal(trial=pack(self._waiting.pop(key)))
        trainer.key, trainer.sent_at, trainer.result = key, self._clock, None
        trainer.accepted = trainer.client.send_goal_async(goal, functools.partial(self._on_feedback, trainer, key))

    def _on_feedback(self, trainer: _Trainer, key: int, message: Any) -> None:
        if trainer.key == key:
            self._events.append(Event(key, "progress", unpack(Progress, message.feedback.progress)))


def _short(action: str) -> str:
    return action.rpartition("/")[0]
