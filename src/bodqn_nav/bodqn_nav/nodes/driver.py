"""The `motion` node's subscriptions, from actions to the base."""

import math

import numpy as np
from bodqn_msgs import msg
from rcl_interfaces.msg import FloatingPointRange
from sensor_msgs.msg import LaserScan

from bodqn_nav.geometry import Pose
from bodqn_nav.motion import Motion, Order
from bodqn_nav.navigator import rehearse
from bodqn_nav.nodes import markers
from bodqn_nav.nodes.base import Base
from bodqn_nav.nodes.latch import EmergencyStop
from bodqn_nav.nodes.node import LATCHED, LATEST, Node
from bodqn_nav.nodes.sensors import Sensors
from bodqn_nav.nodes.standby import Standby
from bodqn_nav.robot import Robot
from bodqn_nav.status import Status

TICK = 0.025
"""Seconds between checks. With the watchdog's timeout, it stays under half a second."""


class Driver:
    def __init__(self, node: Node, base: Base) -> None:
        limits = [FloatingPointRange(from_value=0.03, to_value=2.0)]
        node.parameter("max_speed", 2.0, "a cap on the policy's speed, in m/s", False, floating_point_range=limits)
        self._node, self._base, self._file = node, base, node.read_policy()
        robot = Robot(**self._file.robot)
        self._standby = Standby(base.topic)
        rehearse(robot, guide=False)
        self._motion, self._stop = Motion(robot), EmergencyStop(node)
        self._mismatch, self._radius = False, robot.radius
        self._status: tuple[Status, bool] | None = None
        self._q_values = np.zeros(len(robot.actions))
        self._sensors = Sensors(node, self._motion.senses.perception, self._on_scan)
        self._statuses = node.create_publisher(msg.Status, "bodqn/status", LATCHED)
        self._steps = node.create_publisher(msg.Step, "bodqn/step", 10)
        self._markers = markers.Display(node, self._sensors)
        node.create_subscription(msg.Action, "bodqn/action", self._on_action, LATEST)
        node.every(TICK, self._drive)
        node.every(0.2, self._display)

    def _on_scan(self, scan_id: int, scan: LaserScan, pose: Pose | None, now: float) -> None:
        self._base.frame = self._sensors.odometry.child_frame_id
        self._motion.take_scan(scan_id, scan, pose, now)
        self._drive()

    def _on_action(self, action: msg.Action) -> None:
        waypoint, self._q_values = action.waypoint, action.q_values
        self._mismatch = set(waypoint.policies) != {self._file.checksum}
        if not self._mismatch and waypoint.status in Status.__members__:
            choices = np.array([waypoint.override]) if waypoint.override else self._file.ranked(action.q_values)
            self._motion.max_speed = self._node.get_parameter("max_speed").value
            self._motion.take_order(Order(waypoint.scan_id, Status[waypoint.status], choices), self._node.seconds())
        self._drive(acted=True)
        if self._steps.get_subscription_count():
            self._publish_step(waypoint.scan_id)

    def _publish_step(self, scan_id: int) -> None:
        senses, scanned_at = self._motion.senses, self._motion.arrival_of(scan_id)
        if not (senses.view and senses.pose and self._status):
            return
        step = msg.Step(status=self._status[0].name, x=senses.pose[0], y=senses.pose[1], policy=self._file.label)
        step.latency = math.nan if scanned_at is None else self._node.seconds() - scanned_at
        step.linear, step.angular = map(float, self._base.velocity)
        step.clearance = float(np.hypot(senses.view.xs, senses.view.ys).min(initial=math.inf)) - self._radius
        self._steps.publish(step)

    def _drive(self, acted: bool = False) -> None:
        now = self._node.seconds()
        fault = Status.EMERGENCY_STOP if self._stop.latched else Status.POLICY_MISMATCH if self._mismatch else None
        fresh = self._sensors.odometry_is_fresh(now)
        linear, angular, status = self._motion.poll(now, fresh, fault or self._unguarded())
        self._standby.beat(moving=any((linear, angular, *self._base.velocity)))
        self._base.send(linear, angular, again=self._stop.latched or (acted and status.driving))
        if (news := (status, bool(fault) or self._motion.stalled)) != self._status:
            if not (status.driving and self._status and self._status[0].driving):
                self._node.get_logger().info(status.value)
            self._status = news
            self._statuses.publish(msg.Status(name=status.name, text=status.value, fault=news[1]))

    def _unguarded(self) -> Status | None:
        """The robot sets off only once the standby reaches every subscriber, since any of them may be the base."""
        listeners, guarded = self._base.listeners(), self._standby.listeners()
        if not listeners:
            return Status.NO_BASE
        return Status.UNGUARDED if guarded < (1 if any(self._base.velocity) else listeners) else None

    def _display(self) -> None:
        status, pose = self._status[0] if self._status else Status.IDLE, self._motion.senses.pose
        self._base.connect()
        self._node.report(status.value, not status.troubled)
        if pose:
            self._markers.show(lambda: markers.decision(pose, self._q_values, status))
