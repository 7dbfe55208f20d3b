"""Answers "why does it not move?". It only listens, and not to `cmd_vel`, where it would be taken for a base."""

import argparse
import functools
import time
from collections import deque
from typing import Any

from bodqn_msgs import msg
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan

from bodqn_nav.diagnosis import Evidence, diagnose, report
from bodqn_nav.nodes import standby, tool
from bodqn_nav.nodes.node import LATCHED, LATEST, Node
from bodqn_nav.nodes.tf import STATIC, TFMessage
from bodqn_nav.status import Status

WINDOW = 2.0
"""Seconds over which rates are measured, and for which a node's word counts."""
PATIENCE = 6.0
"""Seconds that DDS is given to find everything, before anything counts as missing."""


class DoctorNode(Node):
    def __init__(self, arguments: argparse.Namespace) -> None:
        super().__init__("doctor", namespace=arguments.namespace)

    def start(self) -> None:
        self._arrivals: dict[str, deque[float]] = {"scan": deque(maxlen=1000), "odom": deque(maxlen=1000)}
        self._frames = dict.fromkeys(self._arrivals, "")
        self._policies: dict[str, tuple[float, str]] = {}
        self._parents: dict[str, str] = {}
        self._status: Status | None = None
        self.create_subscription(LaserScan, "scan", functools.partial(self._on_sensor, "scan"), LATEST)
        self.create_subscription(Odometry, "odom", functools.partial(self._on_sensor, "odom"), LATEST)
        self.create_subscription(msg.Status, "bodqn/status", self._on_status, LATCHED)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)
        for prefix in {"", self.get_namespace().rstrip("/")} if TFMessage else ():  # a simulation keeps its own TF
            self.create_subscription(TFMessage, f"{prefix}/tf", self._on_tf, 100)
            self.create_subscription(TFMessage, f"{prefix}/tf_static", self._on_tf, STATIC)
        self._began = time.monotonic()
        self.every(0.25, self._conclude)

    def _on_sensor(self, name: str, message: Any) -> None:
        self._arrivals[name].append(time.monotonic())
        self._frames[name] = message.header.frame_id.lstrip("/")

    def _on_status(self, status: msg.Status) -> None:
        self._status = Status[status.name]

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            policy = next((entry.value for entry in status.values if entry.key == "policy"), None)
            if policy and status.hardware_id == "bodqn" and (namespace or "/") == self.get_namespace():
                self._policies[name] = (time.monotonic(), policy)

    def _on_tf(self, message: Any) -> None:
        self._parents |= {t.child_frame_id.lstrip("/"): t.header.frame_id.lstrip("/") for t in message.transforms}

    def evidence(self) -> Evidence:
        recent, cmd_vel = time.monotonic() - WINDOW, self.resolve_topic_name("cmd_vel")
        rivals = [info.node_name for info in self.get_publishers_info_by_topic(cmd_vel)]
        if "motion" in rivals:
            rivals.remove("motion")
        return Evidence(
            domain=self.context.get_domain_id(),
            namespace=self.get_namespace(),
            has_company=any(name != self.get_name() and name[0] != "_" for name in self.get_node_names()),
            published={topic for topic, _ in self.get_topic_names_and_types() if self.count_publishers(topic)},
            rates={name: sum(t > recent for t in times) / WINDOW for name, times in self._arrivals.items()},
            policies={name: policy for name, (heard_at, policy) in self._policies.items() if heard_at > recent},
            listeners=[info.node_name for info in self.get_subscriptions_info_by_topic(cmd_vel)],
            rivals=[name for name in rivals if name != standby.NAME],
            status=self._status,
            odometry_frame=self._frames["odom"],
            lidar_frame=self._frames["scan"],
            parents=dict(self._parents) if TFMessage else None,
        )

    def _conclude(self) -> None:
        if (waited := time.monotonic() - self._began) > PATIENCE / 2:
            broken = diagnose(evidence := self.evidence())
            if self.exit_code is None and (waited > PATIENCE or not broken):
                print(*report(evidence), sep="\n")
                self.exit_code = 1 if broken else 0


def main() -> int:
    return tool.run(tool.parser("doctor", "Find the first reason why the robot does not move."), DoctorNode)
