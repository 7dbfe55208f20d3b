"""`cmd_vel`, in the type that the base takes. It imports little, so that a respawned node can stop it at once."""

import os
import time
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node

TYPES = {"geometry_msgs/msg/TwistStamped": TwistStamped, "geometry_msgs/msg/Twist": Twist}
REPEAT = 0.3
"""Seconds for which a stop is repeated, in case one message is lost. After that, teleoperation has the topic."""


class Base:
    def __init__(self, node: Node, topic: str, greets: bool) -> None:
        """With `greets`, a base that has just begun to listen is stopped, whatever it was last told."""
        self._node, self.topic, self._greets = node, node.resolve_topic_name(topic), greets
        self._publisher: Any = None
        self.velocity, self._stopping_until = (0.0, 0.0), 0.0
        self._heard = False
        self.frame = ""

    def connect(self) -> bool:
        """Return whether a base is listening."""
        if (kind := self._subscribed_type()) and kind is not getattr(self._publisher, "msg_type", None):
            if self._publisher:  # One process cannot offer a topic in two types.
                if any(self.velocity):
                    self.close()
                self._node.destroy_publisher(self._publisher)
            self._publisher, self._heard = self._node.create_publisher(kind, self.topic, 10), False
        heard = bool(self.listeners())
        if heard and not self._heard and self._greets:
            self._stop()
        self._heard = heard
        return heard

    def listeners(self) -> int:
        return self._publisher.get_subscription_count() if self._publisher else 0

    def _subscribed_type(self) -> Any:
        subscribed = {info.topic_type for info in self._node.get_subscriptions_info_by_topic(self.topic)}
        kinds = [kind for name, kind in TYPES.items() if name in subscribed]
        # Where both are wanted, the base is the one that follows its distribution's default.
        return kinds[-1 if os.environ.get("ROS_DISTRO") == "humble" else 0] if kinds else None

    def send(self, linear: float, angular: float, again: bool) -> None:
        """Send a velocity if it is new or is wanted `again`, and a stop also while it is being repeated."""
        changed, self.velocity = (linear, angular) != self.velocity, (linear, angular)
        if changed and not (linear or angular):
            self._stop()
        elif changed or again or (not (linear or angular) and time.monotonic() < self._stopping_until):
            self._publish()

    def close(self) -> None:
        self._stop()
        if self._publisher:
            self._publisher.wait_for_all_acked(Duration(seconds=0.5))

    def _stop(self) -> None:
        self.velocity, self._stopping_until = (0.0, 0.0), time.monotonic() + REPEAT
        self._publish()

    def _publish(self) -> None:
        if not self._publisher:
            return
        message = twist = self._publisher.msg_type()
        if isinstance(message, TwistStamped):
            message.header.stamp, message.header.frame_id = self._node.get_clock().now().to_msg(), self.frame
            twist = message.twist
        twist.linear.x, twist.angular.z = map(float, self.velocity)
        self._publisher.publish(message)
