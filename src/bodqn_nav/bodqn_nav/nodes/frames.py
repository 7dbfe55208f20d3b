"""Transforms, through tf2. Where that is not installed there are none, and goals in the odometry frame still work."""

import math
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.time import Time

from bodqn_nav.geometry import Pose, compose, yaw_of
from bodqn_nav.nodes.messages import to_pose
from bodqn_nav.nodes.node import Node
from bodqn_nav.nodes.tf import TFMessage
from bodqn_nav.scan import Mount

try:
    import tf2_ros
except ImportError:
    tf2_ros = None


class Frames:
    def __init__(self, node: Node) -> None:
        if tf2_ros:
            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)

    def close(self) -> None:
        """Stop listening, which saves a few percent of a core."""
        if tf2_ros:
            self._listener.unregister()

    def convert(self, pose: Pose, frame: str, target: str) -> Pose | None:
        if frame.lstrip("/") in ("", target.lstrip("/")):
            return pose
        if found := self._latest(frame, target):
            return compose((found.translation.x, found.translation.y, yaw_of(found.rotation)), pose)
        return None

    def mount(self, lidar_frame: str, base_frame: str) -> Mount | None:
        if lidar_frame != base_frame and (found := self._latest(lidar_frame, base_frame)):
            q = found.rotation
            return Mount(
                found.translation.x, found.translation.y, yaw_of(q), math.hypot(q.x, q.y) > math.hypot(q.z, q.w)
            )
        return None

    def _latest(self, frame: str, target: str) -> Any:
        """Ask for the latest transform, not that of a stamp, so that clocks need not agree."""
        if not (tf2_ros and frame and target):
            return None
        try:
            return self._buffer.lookup_transform(target.lstrip("/"), frame.lstrip("/"), Time()).transform
        except tf2_ros.TransformException:
            return None


def broadcaster(node: Node) -> Callable[[Any, dict[tuple[str, str], Pose]], None]:
    """Return a function that publishes, with a stamp, the pose of each (parent, child)."""
    sender = TFMessage and node.create_publisher(TFMessage, "/tf", 100)

    def broadcast(stamp: Any, poses: dict[tuple[str, str], Pose]) -> None:
        if sender:
            sender.publish(TFMessage(transforms=[_transform(stamp, *frames, pose) for frames, pose in poses.items()]))

    return broadcast


def _transform(stamp: Any, parent: str, child: str, pose: Pose) -> TransformStamped:
    message = TransformStamped(child_frame_id=child)
    message.header.stamp, message.header.frame_id = stamp, parent
    message.transform.translation.x, message.transform.translation.y = map(float, pose[:2])
    message.transform.rotation = to_pose(*pose).orientation
    return message
