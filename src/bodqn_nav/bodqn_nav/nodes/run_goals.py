"""Sends a list of goals in turn. The table of trials is its only state, so it resumes from there."""

import argparse
import contextlib
from pathlib import Path
from typing import Any

from bodqn_msgs import msg
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient

from bodqn_nav.errors import InputError, Unavailable
from bodqn_nav.nodes import tool
from bodqn_nav.nodes.goals import NavigateToPose
from bodqn_nav.nodes.messages import to_pose
from bodqn_nav.nodes.node import LATCHED, Node
from bodqn_nav.nodes.recorder import FolderInUse, Recorder
from bodqn_nav.status import Status
from bodqn_nav.trials import Table, Target, finished, read_targets

GOES_ON = {status.name for status in (Status.REACHED, Status.UNREACHABLE, Status.NO_PROGRESS, Status.GOAL_TOO_FAR)}
"""After any other outcome, a person should look at the robot before it moves again."""
PATIENCE = 20.0
"""Seconds for the stack to be found, or for a row to appear."""
PAUSE = 1.0
"""Seconds at rest before each goal."""


class RunnerNode(Node):
    def __init__(self, arguments: argparse.Namespace) -> None:
        super().__init__("run_goals", namespace=arguments.namespace)
        self._arguments = arguments
        self._recorder: Recorder | None = None
        self._accepted: Any = None
        self._result: Any = None

    def start(self) -> None:
        if NavigateToPose is None:
            raise Unavailable("needs nav2_msgs; run 'rosdep install --from-paths src --ignore-src'")
        folder = self._arguments.record
        self._targets = read_targets(self._arguments.goals, self._arguments.frame)
        with contextlib.suppress(FolderInUse):  # by a launch's recorder, which then writes the rows
            self._recorder = Recorder(self, folder)
        self._table, self._status, self._rows_before = Table(folder), None, 0
        self._client = ActionClient(self, NavigateToPose, "navigate_to_pose")
        self.create_subscription(msg.Status, "bodqn/status", lambda status: setattr(self, "_status", status), LATCHED)
        self._since = self._ready_since = self.seconds()
        self.every(0.1, self._advance)

    def _advance(self) -> None:
        if not self._accepted:
            self._send_when_ready()
        elif not self._client.server_is_ready():
            raise InputError("the guide has gone; the same command resumes")
        elif self._accepted.done() and not self._result:
            self._result = self._accepted.result().get_result_async()
        elif self._result and self._result.done():
            self._read_outcome()
        else:
            self._since = self.seconds()

    def _send_when_ready(self) -> None:
        rows, now = self._table.rows(), self.seconds()
        done = finished(self._targets, rows)
        if len(done) == len(self._targets):
            reached = sum(row["outcome"] == Status.REACHED.name for row in done)
            print(f"{reached} of {len(done)} goals reached; see {self._table.path}")
            self.exit_code = 0
        elif self._status and self._status.fault:
            raise InputError(f"the robot will not drive: {self._status.text}")
        elif not (self._status and self._client.server_is_ready() and self.count_publishers("bodqn/goal")):
            self._ready_since = now
            if now - self._since > PATIENCE:
                raise InputError("found no running stack; 'ros2 run bodqn_nav doctor' says why")
        elif now - self._ready_since > PAUSE:
            self._rows_before = len(rows)
            self._send(self._targets[len(done)], len(done))

    def _send(self, target: Target, index: int) -> None:
        print(f"goal {index + 1} of {len(self._targets)}, at ({target.x:g}, {target.y:g}): ", end="", flush=True)
        pose = PoseStamped(pose=to_pose(target.x, target.y, target.yaw))
        pose.header.frame_id, self._target = target.frame, target
        self._accepted = self._client.send_goal_async(NavigateToPose.Goal(pose=pose))

    def _read_outcome(self) -> None:
        row = next(filter(self._target.is_in, self._table.rows()[self._rows_before :]), None)
        if row:
            print(f"{row['outcome']} after {row['seconds']} s and {row['path_m']} m", flush=True)
            self._accepted = self._result = None
            self._since = self._ready_since = self.seconds()
            if row["outcome"] not in GOES_ON:
                print("Stopped. Check the robot; the same command resumes.")
                self.exit_code = 1
        elif self.seconds() - self._since > PATIENCE:
            raise InputError(f"{self._table.path}: got no row; is its recorder in another namespace?")

    def finish(self) -> None:
        if self._accepted and self._wait_for(self._accepted):
            self._wait_for(self._accepted.result().cancel_goal_async())
            print("cancelled; the same command resumes")
        if self._recorder:
            self._recorder.end()

    def _wait_for(self, future: Any) -> bool:
        for timer in self.timers:
            timer.cancel()
        self.executor.spin_until_future_complete(future, timeout_sec=3.0)
        return future.done()


def main() -> int:
    parser = tool.parser("run_goals", "Drive to each goal of a list in turn, and record the trials.")
    parser.add_argument("goals", type=Path, metavar="GOALS.csv", help="lines of 'x, y' or 'x, y, yaw'")
    parser.add_argument("--record", type=Path, required=True, metavar="DIR", help="run again on it to resume")
    parser.add_argument("--frame", default="", help="of the goals, such as map (the odometry's)")
    return tool.run(parser, RunnerNode)
