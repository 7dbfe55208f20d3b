"""Runs the trials that a tuner sends, one at a time, in a worker process with a Gazebo of its own."""

import os
import time
import uuid
from typing import Any

from bodqn_msgs.action import RunTrial
from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from bodqn_nav.errors import InputError
from bodqn_nav.nodes.node import Node, run
from bodqn_tuner import own_code
from bodqn_tuner.nodes import markers
from bodqn_tuner.nodes.parcels import pack, unpack
from bodqn_tuner.nodes.trainers import HEARTBEAT, ROLL_CALL, SILENCE
from bodqn_tuner.sim.environments import is_gym
from bodqn_tuner.sim.gazebo.installation import GUI
from bodqn_tuner.study.trial import RUN_TRIAL, Progress, Trial
from bodqn_tuner.study.workers import LocalWorkers


class TrainerNode(Node):
    _worker: LocalWorkers | None = None

    def start(self) -> None:
        os.environ[GUI] = str(int(self.parameter("gui", False, "open Gazebo's window")))
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        self._worker = LocalWorkers(RUN_TRIAL, 1)
        self._handle: Any = None
        self._outcomes: dict[bytes, Future] = {}
        # DDS remembers a killed node for a while, so a respawned one must not take its action's name.
        self._action = f"{self.get_fully_qualified_name()}/run_trial_{uuid.uuid4().hex[:8]}"
        self._server = ActionServer(
            self,
            RunTrial,
            self._action,
            self._execute,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
        )
        self._roll_call, self._wanted_at = self.create_publisher(String, ROLL_CALL, 10), time.monotonic()
        self._markers = self.create_publisher(MarkerArray, "~/markers", 10)
        self.every(HEARTBEAT, self._beat)
        self.every(0.05, self._poll)

    def _beat(self) -> None:
        self._roll_call.publish(String(data=self._action))
        if self._roll_call.get_subscription_count():
            self._wanted_at = time.monotonic()
        elif time.monotonic() - self._wanted_at > SILENCE:
            self._abandon("its tuner has gone")

    def _accept(self, handle: Any) -> None:
        self._abandon("its trainer was given another trial")  # by a tuner that has been restarted
        self._handle, self._wanted_at = handle, time.monotonic()
        self._outcomes[bytes(handle.goal_id.uuid)] = Future(executor=self.executor)
        try:
            assert self._worker
            self._worker.submit(0, _trusted(unpack(Trial, handle.request.trial)))
        except InputError as error:
            self._end(RunTrial.Result(error=f"{self.get_name()}: {error}"))
        except (KeyError, TypeError, ValueError):
            self._end(RunTrial.Result(error=f"{self.get_name()} cannot read the trial; give it the tuner's version"))
        handle.execute()

    def _cancel(self, handle: Any) -> CancelResponse:
        if handle is self._handle:
            self._abandon("it was cancelled")
        return CancelResponse.ACCEPT

    def _abandon(self, reason: str) -> None:
        if self._handle and self._worker:
            self._worker.cancel(0)
            self._end(RunTrial.Result(error=reason, lost=True))

    def _poll(self) -> None:
        try:
            events = self._worker.poll(0.0) if self._worker and self._handle else []
        except (InputError, RuntimeError) as error:
            self._end(RunTrial.Result(error=f"{self.get_name()}: {error}"))
            return
        for event in events:
            if event.kind == "progress":
                self._show(event.value)
            elif event.kind == "done":
                self._end(RunTrial.Result(result=pack(event.value)))
            else:
                self._end(RunTrial.Result(error=event.value, lost=True))

    def _show(self, progress: Progress) -> None:
        self._handle.publish_feedback(RunTrial.Feedback(share=progress.share, progress=pack(progress)))
        self.report(f"training: {progress.share:.0%}")
        if progress.view and self._markers.get_subscription_count():
            self._markers.publish(markers.training(progress.view))

    def _end(self, result: Any) -> None:
        handle, self._handle = self._handle, None
        self.report(result.error or "ready", well=not result.error)
        self._outcomes[bytes(handle.goal_id.uuid)].set_result(result)

    async def _execute(self, handle: Any) -> Any:
        result = await self._outcomes[key := bytes(handle.goal_id.uuid)]
        del self._outcomes[key]
        (handle.canceled if handle.is_cancel_requested else handle.abort if result.error else handle.succeed)()
        return result

    def finish(self) -> None:
        if self._worker:
            self._worker.close()


def _trusted(trial: Trial) -> Trial:
    """Anyone in the domain can send a trial, so code in it runs only if this computer has the same."""
    if is_gym(trial.environment):  # whose id and arguments could name any code
        raise InputError("a trainer runs only the navigation task")
    reward = trial.environment["reward"]
    for name, source in ((reward["function"], reward["source"]), (trial.learner, trial.settings.get("source"))):
        if name and (source or ":" in name) and own_code.read_source(name) != source:
            raise InputError(f"{name}: differs from the tuner's copy, or was edited after the study began")
    return trial


def main() -> int:
    return run(lambda: TrainerNode("trainer", namespace="tuning"))
