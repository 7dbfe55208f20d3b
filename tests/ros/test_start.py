import array
import os
import sys
import time
from pathlib import Path

import pytest
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan

from bodqn_nav.nodes.messages import to_pose
from bodqn_tuner.evaluation.bags import read_bag
from rig import HERE, NODES, Operator, Process, Stack, simulated_robot, spinning, start_node


@pytest.mark.parametrize("order", [NODES, NODES[::-1]], ids=["robot last", "robot first"])
def test_the_nodes_may_start_in_any_order(order):
    with Stack("/order", carried=False) as stack, spinning(Operator("/order")) as operator:
        for name in [*order, "simulator"] if order == NODES else ["simulator", *order]:
            stack.start(name, **{"world": HERE / "room.yaml"} if name == "simulator" else {})
            if name == "guide":
                operator.send(0.5, 0.0)
        operator.wait_for("REACHED")


def test_a_simulation_is_not_heard_on_a_real_robots_topics():
    simulator = start_node("simulator", world=HERE / "room.yaml")
    try:
        with Stack("/sim", carried=False) as stack, spinning(Operator("/sim")) as operator:
            stack.start(*NODES)
            operator.drive_to(0.4, 0.0)
            published = [t for t, _ in operator.get_topic_names_and_types() if operator.count_publishers(t)]
    finally:
        simulator.end()
    assert {"/sim/scan", "/sim/cmd_vel"} <= set(published)
    assert {topic for topic in published if not topic.startswith("/sim/")} <= {
        "/diagnostics",
        "/rosout",
        "/parameter_events",
    }
    assert start_node("simulator", "/").popen.wait(60) == 2


def test_the_robots_nodes_need_neither_torch_nor_the_simulator():
    code = "import sys; sys.modules.update(torch=None, bodqn_tuner=None, gymnasium=None, pydantic=None)\n"
    code += "from bodqn_nav.nodes.{} import main; sys.exit(main())"
    with Stack("/lean", carried=False) as stack, spinning(Operator("/lean")) as operator, simulated_robot("/lean"):
        for name in NODES:
            stack.processes[name] = Process(sys.executable, "-c", code.format(name), "--ros-args", "-r", "__ns:=/lean")
        operator.drive_to(0.4, 0.0)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("motion", {"max_speed": -1.0}), ("guide", {"policy": "/no/such.onnx"}), ("dqn_policy", {"backend": "tensorrt"})],
)
def test_a_bad_parameter_gets_one_line(name, parameters):
    process = start_node(name, "/bad", **parameters)
    assert process.popen.wait(60) == 2
    assert [line.startswith(f"{name}: ") for line in process.output().splitlines()] == [True]


def test_a_real_recording_gives_commands():
    bag = Path(os.environ.get("BODQN_DATA", HERE.parents[2] / "shared" / "data")) / "scans/tb3_lds02_a"
    if not bag.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs the data sets, under BODQN_DATA")
    recording, commands = read_bag(bag), []
    events = [*recording.scans(), *((row[0], row[1:]) for row in recording.odometry)]
    with Stack("/bag", carried=False) as stack, spinning(Operator("/bag")) as operator:
        scans, odometry = (
            operator.create_publisher(LaserScan, "scan", 10),
            operator.create_publisher(Odometry, "odom", 10),
        )
        operator.create_subscription(TwistStamped, "cmd_vel", commands.append, 100)
        stack.start(*NODES)
        started, sent = time.monotonic(), 0
        for seconds, recorded in sorted(events, key=lambda event: event[0]):
            time.sleep(max(started + seconds / 3 - time.monotonic(), 0))  # at three times its speed
            if hasattr(recorded, "ranges"):
                names = ("angle_min", "angle_max", "angle_increment", "range_min", "range_max")
                fields = {name: getattr(recorded, name) for name in names}
                scans.publish(LaserScan(ranges=array.array("f", recorded.ranges), **fields))
                if (sent := sent + 1) % 30 == 1:
                    later = recording.odometry[min(int(20 * (seconds + 10)), len(recording.odometry) - 1)]
                    operator.send(later[1] + 0.2, later[2], frame="")
            else:
                message = Odometry()
                message.pose.pose = to_pose(*recorded)
                odometry.publish(message)
        assert all(process.ready() for process in stack.processes.values())
    assert sum(bool(c.twist.linear.x or c.twist.angular.z) for c in commands) > sent / 2
    assert not {"EMPTY_SCAN", "INVALID_SCAN", "BLIND_AHEAD"} & set(operator.statuses)
