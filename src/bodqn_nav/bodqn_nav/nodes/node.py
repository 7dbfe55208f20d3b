"""What every node shares: parameters, its clock, diagnostics, and how it starts and ends."""

import gc
import os
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, List, Optional

import rclpy.node
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from bodqn_nav.errors import InputError

if TYPE_CHECKING:
    from bodqn_nav.policy.file import PolicyFile

LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""Sensor-data QoS, which hears any publisher, with no queue in which a message could grow old."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MODELS = {"burger": "turtlebot3_burger", "waffle": "turtlebot3_waffle_pi", "waffle_pi": "turtlebot3_waffle_pi"}
SIGNALS: List[int] = []
"""Those that have asked this process to end. Not an Event, whose lock a second signal could find taken."""


class Node(rclpy.node.Node):
    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.exit_code: Optional[int] = None
        """Set it to end the node."""
        self._simulated_time = self.get_parameter("use_sim_time").value
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._health = DiagnosticStatus(name=self.get_fully_qualified_name(), hardware_id="bodqn", message="starting")
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(1.0, self._publish_health)

    def start(self) -> None:
        """Do what is slow, or may raise an InputError."""

    def finish(self) -> None:
        """Called however the node ends, short of `kill -9`."""

    def parameter(self, name: str, default: Any, description: str, read_only: bool = True, **limits: Any) -> Any:
        descriptor = ParameterDescriptor(description=description, read_only=read_only, **limits)
        return self.declare_parameter(name, default, descriptor).value

    # rclpy gives each endpoint handlers for QoS events, and its executor then polls them all for every message.
    # These endpoints are compatible with any QoS that makes sense, so they go without.
    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        callbacks = PublisherEventCallbacks(use_default_callbacks=False)
        return super().create_publisher(*arguments, **{**options, "event_callbacks": callbacks})

    def create_subscription(self, *arguments: Any, **options: Any) -> Any:
        callbacks = SubscriptionEventCallbacks(use_default_callbacks=False)
        return super().create_subscription(*arguments, **{**options, "event_callbacks": callbacks})

    def seconds(self) -> float:
        """Return the time for judging staleness. Unlike the wall clock, it is not stepped by time synchronisation."""
        return self.get_clock().now().nanoseconds * 1e-9 if self._simulated_time else time.monotonic()

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        self.create_timer(seconds, callback, clock=self._steady)

    def report(self, message: str, well: bool = True) -> None:
        self._health.level = DiagnosticStatus.OK if well else DiagnosticStatus.WARN
        self._health.message = message

    def _publish_health(self) -> None:
        message = DiagnosticArray(status=[self._health])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def read_policy(self) -> "PolicyFile":
        """Return the policy that the parameters name, unless it is for another robot."""
        from bodqn_nav.policy.file import PolicyFile  # slow to import, and `motion` must first stop the base

        model = self.parameter("robot_model", os.environ.get("TURTLEBOT3_MODEL") or "any", "burger, waffle_pi or any")
        path = self.parameter("policy", "shipped", "an ONNX file, or 'shipped' for the robot model's own")
        if model != "any" and model not in MODELS:
            raise InputError(f"robot_model or TURTLEBOT3_MODEL is {model!r}; choose from {', '.join(MODELS)}, any")
        file = PolicyFile.read(MODELS.get(model, MODELS["burger"]) if path == "shipped" else Path(path).expanduser())
        if model != "any" and file.robot["name"] != MODELS[model]:
            raise InputError(f"{file.name}: is a policy for the {file.robot['name']}, and this robot is a {model}")
        self._health.values = [KeyValue(key="policy", value=file.label)]
        return file


def run(kind: Callable[[], Node], announce: bool = True) -> int:
    """Run a node until a signal. The handlers are ours because rclpy's would end ROS before a last message is sent."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: SIGNALS.append(received))
    # Opening a port in Fast DDS's shared memory blocks a publisher for 0.33 s, or for 1 s if its reader has been
    # killed. That publisher may be the base, which would meanwhile not hear a stop.
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, executor = kind(), SingleThreadedExecutor()
    try:
        node.start()
        if hasattr(gc, "freeze"):  # from Python 3.7
            gc.freeze()  # or a full collection would walk Numba's objects, for a tenth of a second on a desktop
        executor.add_node(node)
        node.report("ready")
        if announce:
            node.get_logger().info("ready")
        while not SIGNALS and node.exit_code is None:
            executor.spin_once()  # A timeout would cost a new timer each time, and the diagnostics end the wait.
    except (InputError, OSError, ParameterException) as error:
        print(f"{node.get_name()}:", *str(error).splitlines(), file=sys.stderr)
        return 2
    finally:
        node.finish()
        node.destroy_node()
        rclpy.shutdown()
    return node.exit_code or 0
