import os
import socket
import time

import pytest
import rclpy

from bodqn_nav.errors import Unavailable
from bodqn_tuner.sim.gazebo.installation import find_gazebo
from rig import Operator, Stack, simulated_robot, spinning, wait_for


@pytest.fixture(scope="session", autouse=True)
def ros(tmp_path_factory):
    confined = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    assert confined or [name for _, name in socket.if_nameindex()] == ["lo"], "run these through tests/ros/run"
    os.environ["ROS_HOME"] = str(tmp_path_factory.mktemp("ros_home"))
    rclpy.init()
    yield
    rclpy.shutdown()


@pytest.fixture(scope="module")
def shared_stack():
    with Stack("/tb3") as stack:
        yield stack


@pytest.fixture
def stack(shared_stack):
    shared_stack.revive()
    return shared_stack


@pytest.fixture
def operator(stack):
    with spinning(Operator(stack.namespace)) as node:
        yield node


@pytest.fixture
def robot(request, stack, operator):
    """A new robot at the origin, before a stack that has no goal."""

    def has_no_goal():
        """A fault that the test before has left ends a new goal too, so that may have to be sent again."""
        if not (ended := operator.statuses[-1] == "INVALID_GOAL"):
            operator.send(float("nan"), 0)
            time.sleep(0.2)
        return ended

    operator.send(float("nan"), 0)  # ends the goal of the test before
    with simulated_robot(stack.namespace, **getattr(request, "param", {})) as node:
        wait_for(lambda: len(node.scans.sent_at) > 5)
        wait_for(has_no_goal)
        yield node
        assert node.body["clearance"] > 0


@pytest.fixture
def driving(robot, operator):
    start = robot.body["x"]
    operator.send(3.5, 0)
    wait_for(lambda: robot.body["x"] > start + 0.1 and robot.moving())
    return robot


@pytest.fixture
def gazebo():
    try:
        find_gazebo()
    except Unavailable as reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs Gazebo: {reason}")
