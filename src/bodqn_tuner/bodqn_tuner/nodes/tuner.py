"""`bodqn tune`, with trainer nodes as its workers."""

import os
import time
from pathlib import Path
from typing import Any

from bodqn_msgs.msg import StudyStatus
from rcl_interfaces.msg import FloatingPointRange
from visualization_msgs.msg import MarkerArray

from bodqn_nav.nodes.node import LATCHED, SIGNALS, Node, run
from bodqn_tuner.cli.display import LOG_PERIOD, print_table
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.evaluation.comparison import describe
from bodqn_tuner.evaluation.tables import comparison_table
from bodqn_tuner.folder import POLICY
from bodqn_tuner.nodes import markers
from bodqn_tuner.nodes.trainers import TrainerNodes
from bodqn_tuner.study.study import Status
from bodqn_tuner.study.workers import usable_cores
from bodqn_tuner.tune import tune


class TunerNode(Node):
    def start(self) -> None:
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        study = self.parameter("study", "", "a study file")
        folder = Path(self.parameter("out", "runs/gazebo", "the output folder; a study in it is resumed")).expanduser()
        limits = [FloatingPointRange(from_value=0.0, to_value=1e6)]
        minutes = self.parameter("minutes", 0.0, "for all of it; 0 leaves it to the file", floating_point_range=limits)
        options: dict[str, Any] = {"environment": {"simulator": self.parameter("simulator", "gazebo", "or builtin")}}
        options |= {"minutes": minutes} if minutes else {}
        options |= (
            {"start": start} if (start := self.parameter("start", "", "a policy to fine-tune, or scratch")) else {}
        )
        config = load(TuneConfig, Path(study).expanduser() if study else None, options)

        self._statuses = self.create_publisher(StudyStatus, "study", LATCHED)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 10)
        self._trainers, self._logged_at = TrainerNodes(self, self._check_signals), -LOG_PERIOD
        try:
            scores = tune(config, folder, usable_cores(), self._show, trainers=self._trainers)
        except KeyboardInterrupt:
            self.get_logger().info("interrupted; the same command resumes")
        else:
            self._statuses.publish(StudyStatus(activity="finished", share=1.0, trainers=len(self._trainers.trainers)))
            print_table(*comparison_table(scores))
            print(f"{folder / POLICY}: {describe(folder / POLICY, 'the tuned policy')}", flush=True)
        self.exit_code = 0

    def _check_signals(self) -> None:
        if SIGNALS:
            raise KeyboardInterrupt

    def _show(self, status: Status) -> None:
        self._check_signals()
        count = len(self._trainers.trainers)
        self._statuses.publish(StudyStatus(**status._asdict(), trainers=count))
        text = f"{status.activity} ({status.seconds_left / 60:.0f} min left)"
        text += "; no trainer has joined" if self._trainers.is_starved() else ""
        self._markers.publish(markers.study(text))
        self.report(text)
        if time.monotonic() - self._logged_at > LOG_PERIOD:
            self._logged_at = time.monotonic()
            self.get_logger().info(text)


def main() -> int:
    return run(lambda: TunerNode("tuner", namespace="tuning"), announce=False)
