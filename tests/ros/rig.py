"""Real nodes in processes of their own, and a robot in this one whose messages can be spoiled."""

import contextlib
import math
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import rclpy.node
from ament_index_python import get_package_prefix
from bodqn_msgs.msg import Action, Status
from geometry_msgs.msg import PoseStamped
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool

from bodqn_nav.nodes.messages import to_pose
from bodqn_nav.nodes.node import LATCHED, LATEST
from bodqn_tuner.nodes.simulator import SimulatorNode

HERE = Path(__file__).parent
NODES = ("guide", "lidar_state", "dqn_policy", "motion")


def wait_for(condition, seconds=30.0):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


def goal(x, y, yaw=0.0, frame="odom"):
    message = PoseStamped(pose=to_pose(x, y, yaw))
    message.header.frame_id = frame
    return message


class Process:
    def __init__(self, *command, **options):
        self._log = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        with Path(self._log.name).open("a") as log:
            self.popen = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)

    def output(self):
        return Path(self._log.name).read_text()

    def ready(self, count=1):
        assert self.popen.poll() is None, self.output()
        return self.output().count("]: ready") >= count

    def end(self, number=signal.SIGINT):
        self.popen.send_signal(number)
        try:
            return self.popen.wait(20)
        finally:
            self.popen.kill()


def start_tool(name, *arguments, **options):
    package = "bodqn_tuner" if name in ("simulator", "tuner", "trainer") else "bodqn_nav"
    return Process(Path(get_package_prefix(package)) / "lib" / package / name, *arguments, **options)


def start_node(name, namespace=None, remap=(), **parameters):
    rules = [*remap, *([f"__ns:={namespace}"] if namespace else [])]
    arguments = [word for rule in rules for word in ("-r", rule)]
    arguments += [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
    return start_tool(name, "--ros-args", *arguments)


class Spoiled:
    """A publisher that passes each message through `change`, which may return None to lose it."""

    def __init__(self, publisher):
        self.publisher, self.change, self.sent_at = publisher, lambda message: message, []

    def publish(self, message):
        if message := self.change(message):
            self.sent_at.append(time.monotonic())
            self.publisher.publish(message)


class Robot(SimulatorNode):
    def start(self):
        self.commands = []
        super().start()
        self.scans, self.odometry = Spoiled(self.scans), Spoiled(self.odometry)

    def take_command(self, message):
        twist = getattr(message, "twist", message)
        self.commands.append((time.monotonic(), twist.linear.x, twist.angular.z))
        super().take_command(message)

    def pose(self):
        return self.body["x"], self.body["y"], math.remainder(self.body["yaw"], math.tau)

    def moving(self):
        return bool(self.body["command_v"] or self.body["command_w"])


@contextlib.contextmanager
def spinning(node):
    executor, ending = SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)

    def spin():
        while not ending.is_set():
            executor.spin_once(timeout_sec=0.05)

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield node
    finally:
        ending.set()
        thread.join()
        executor.shutdown()
        node.destroy_node()


def simulated_robot(namespace, **parameters):
    overrides = [
        Parameter(key, value=value) for key, value in ({"world": str(HERE / "room.yaml")} | parameters).items()
    ]
    robot = Robot("robot", namespace=namespace, parameter_overrides=overrides, cli_args=["--ros-args", "-r", "/tf:=tf"])
    robot.start()
    return spinning(robot)


class Operator(rclpy.node.Node):
    """Gives goals and watches the status. It also carries `bodqn/carried` to `bodqn/action`, as a network would."""

    def __init__(self, namespace):
        super().__init__("operator", namespace=namespace)
        self.statuses, self.delays = ["none"], lambda: 0.0
        self._goals = self.create_publisher(PoseStamped, "goal_pose", 10)
        self._actions = self.create_publisher(Action, "bodqn/action", LATEST)
        self._stop = self.create_client(SetBool, "emergency_stop")
        self.create_subscription(Status, "bodqn/status", lambda status: self.statuses.append(status.name), LATCHED)
        self.create_subscription(Action, "bodqn/carried", self._carry, LATEST)

    def _carry(self, action):
        if (delay := self.delays()) is not None:
            threading.Timer(delay, self._deliver, [action]).start()

    def _deliver(self, action):
        with contextlib.suppress(InvalidHandle):  # the test is over
            self._actions.publish(action)

    def wait_for(self, *statuses, seconds=30.0):
        try:
            wait_for(lambda: self.statuses[-1] in statuses, seconds)
        except AssertionError:
            raise AssertionError(f"waited in vain for {statuses}; the last were {self.statuses[-8:]}") from None

    def send(self, *pose, **frame):
        wait_for(self._goals.get_subscription_count)
        self._goals.publish(goal(*pose, **frame))

    def drive_to(self, *pose, **frame):
        self.send(*pose, **frame)
        self.wait_for("DRIVING")
        self.wait_for("REACHED", seconds=60)

    def emergency_stop(self, on):
        assert self._stop.wait_for_service(30)
        answer = self._stop.call_async(SetBool.Request(data=on))
        wait_for(answer.done)
        assert answer.result().success


class Stack:
    def __init__(self, namespace, carried=True):
        self.namespace, self.processes, self._carried = namespace, {}, carried

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.popen.send_signal(signal.SIGINT)
        for process in self.processes.values():
            process.end()
        assert not [process.output() for process in self.processes.values() if "Traceback" in process.output()]

    def start(self, *names, wait=True, **parameters):
        for name in names:
            if name in self.processes:
                self.processes[name].end()
            remap = ["/tf:=tf", "/tf_static:=tf_static"]
            remap += ["bodqn/action:=bodqn/carried"] if name == "dqn_policy" and self._carried else []
            self.processes[name] = start_node(name, self.namespace, remap, **parameters)
        for name in names if wait else ():
            wait_for(self.processes[name].ready, 120)
        return self

    def revive(self):
        self.start(
            *(name for name in NODES if name not in self.processes or self.processes[name].popen.poll() is not None)
        )
