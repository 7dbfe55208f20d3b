"""Writing the robot's inputs and decisions to a ROS 2 bag. It holds no `cmd_vel`, so playing it moves nothing."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from bodqn_msgs.msg import Action, State, Step
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosbags import interfaces
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from sensor_msgs.msg import LaserScan

from bodqn_nav.nodes.node import Node
from bodqn_nav.nodes.tf import STATIC, TFMessage

TOPICS = {"scan": LaserScan, "odom": Odometry, "bodqn/state": State, "bodqn/action": Action, "bodqn/step": Step}
QUEUED = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
_NEVER = interfaces.QosTime(0, 0)
_PLAYED_LATCHED = interfaces.Qos(
    history=interfaces.QosHistory.KEEP_LAST,
    depth=STATIC.depth,
    reliability=interfaces.QosReliability.RELIABLE,
    durability=interfaces.QosDurability.TRANSIENT_LOCAL,
    deadline=_NEVER,
    lifespan=_NEVER,
    liveliness=interfaces.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NEVER,
    avoid_ros_namespace_conventions=False,
)


class Bags:
    """One bag at a time, between `open` and `close`."""

    def __init__(self, node: Node) -> None:
        self._node, self._types = node, get_typestore(Stores.ROS2_HUMBLE)
        for path in Path(get_package_share_directory("bodqn_msgs")).glob("msg/*.msg"):
            self._types.register(get_types_from_msg(path.read_text(), f"bodqn_msgs/msg/{path.stem}"))
        self._topics = TOPICS | ({"/tf": TFMessage, "/tf_static": TFMessage} if TFMessage else {})
        for topic, kind in self._topics.items():
            qos = STATIC if topic == "/tf_static" else QUEUED
            keep = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
            node.create_subscription(kind, topic, functools.partial(self._take, topic, keep), qos, raw=True)
        self._writer: Writer | None = None
        self._connections: dict[str, Any] = {}
        self._kept: set[tuple[str, bytes]] = set()

    def open(self, path: Path) -> None:
        with self._or_abandon():
            self._writer = Writer(path, version=8)  # the newest that Humble reads
            self._writer.open()
            for topic, kind in self._topics.items():
                self._connections[topic] = self._writer.add_connection(
                    self._node.resolve_topic_name(topic),
                    f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}",
                    typestore=self._types,
                    offered_qos_profiles=[_PLAYED_LATCHED] if topic == "/tf_static" else [],
                )
        for topic, content in self._kept:
            self._take(topic, False, content)

    def close(self) -> bool:
        """Return whether the bag is whole."""
        with self._or_abandon():
            if self._writer:
                self._writer.close()
        whole, self._writer = self._writer is not None, None
        return whole

    def _take(self, topic: str, keep: bool, content: bytes) -> None:
        if keep and len(self._kept) < STATIC.depth:
            self._kept.add((topic, content))
        if self._writer:
            with self._or_abandon():
                self._writer.write(self._connections[topic], self._node.get_clock().now().nanoseconds, content)

    @contextlib.contextmanager
    def _or_abandon(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rosbags passes on SQLite's. A lost bag must not cost the trial's row.
            self._node.get_logger().error(f"this goal's bag is lost: {error}")
            self._writer = None
