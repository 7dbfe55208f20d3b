import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
import rclpy.node
from bodqn_msgs.msg import StudyStatus
from visualization_msgs.msg import MarkerArray

from bodqn_nav.errors import InputError
from bodqn_nav.nodes.node import LATCHED
from bodqn_nav.policy import Policy
from bodqn_tuner.nodes.parcels import pack, unpack
from bodqn_tuner.nodes.trainer import _trusted
from bodqn_tuner.study.store import Store
from bodqn_tuner.study.trial import Budget, Result, Trial
from rig import HERE, NODES, Operator, Stack, spinning, start_node, wait_for

STUDY = f"""
environment: {{tasks: [], world: {HERE / "room.yaml"}, worlds: 2, validation_episodes: 1}}
start: turtlebot3_burger
method: random
trials: 3
finalists: 1
trial: {{steps: 350}}
final: {{steps: 1100}}
test_episodes: 1
"""


@pytest.fixture
def start():
    processes = []

    def start(name, **parameters):
        processes.append(start_node(name, **parameters))
        return processes[-1]

    yield start
    for process in processes:
        process.end()
        assert "Traceback" not in process.output(), process.output()


def descendants(pid):
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()
    return [each for child in children for each in (child, *descendants(child))]


def alive(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_a_trial_and_its_result_travel_unchanged():
    trial = Trial({"tasks": ["a"]}, "dqn", {"width": 3, "rate": 1e-7}, 2**32 - 1, Budget(steps=5), True, b"\0\xff", b"")
    result = Result({"score": -0.5}, 1.5, 7, {"curve": [(1.0, 2.0)]}, None, None, os.urandom(1000))
    assert (unpack(Trial, pack(trial)), unpack(Result, pack(result))) == (trial, result)


def test_a_trainer_runs_no_code_that_its_own_computer_lacks(tmp_path):
    (tmp_path / "reward.py").write_text(source := "def f(steps): return steps.builtin")
    reward = {"function": f"{tmp_path}/reward.py:f", "source": source}
    trial = Trial({"reward": reward}, "dqn", {}, 0, Budget(steps=1))
    assert _trusted(trial) is trial
    reward["source"] += "\nprint('more')"
    with pytest.raises(InputError, match="differs from the tuner's copy"):
        _trusted(trial)


def test_a_study_in_gazebo_outlives_a_late_trainer_a_killed_trainer_and_a_killed_tuner(gazebo, start, tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    parameters, activities, drawn = {"study": tmp_path / "study.yaml", "out": tmp_path / "out"}, [""], []
    watcher = rclpy.node.Node("watcher", namespace="tuning")
    watcher.create_subscription(StudyStatus, "study", lambda status: activities.append(status.activity), LATCHED)
    watcher.create_subscription(MarkerArray, "trainer/markers", drawn.append, 10)
    with spinning(watcher):
        tuner = start("tuner", **parameters)
        wait_for(lambda: activities[-1].startswith("searching: 0"), 120)
        doomed = start("trainer")
        wait_for(lambda: drawn, 240)
        family = descendants(doomed.popen.pid)
        assert any("server.py" in Path(f"/proc/{pid}/cmdline").read_text() for pid in family)
        doomed.end(signal.SIGKILL)
        start("trainer")
        wait_for(lambda: not any(map(alive, family)), 5)

        wait_for(lambda: activities[-1].startswith("searching: 2"), 240)
        assert tuner.output().count("has gone") == 1
        tuner.end(signal.SIGKILL)
        before = Store(tmp_path / "out").records["search"]
        tuner = start("tuner", **parameters)
        topics = [topic for topic, _ in watcher.get_topic_names_and_types() if watcher.count_publishers(topic)]
        assert tuner.popen.wait(300) == 0, tuner.output()
        time.sleep(0.2)

    records = Store(tmp_path / "out").records["search"]
    assert records[: len(before)] == before
    assert [(record.steps, record.failure) for record in records] == [(350, None)] * 3
    assert Policy.load(tmp_path / "out" / "policy.onnx").file.training["environment"]["simulator"] == "gazebo"
    assert {"best.yaml", "report.html", "start.onnx"} <= {path.name for path in (tmp_path / "out").iterdir()}
    assert activities[-1] == "finished"
    assert {marker.ns for marker in drawn[-1].markers} == {"robot", "heading", "scan", "goal"}
    assert not [topic for topic in topics if topic.endswith(("/scan", "/cmd_vel", "/odom", "/clock"))]


def test_the_robots_nodes_drive_a_robot_in_gazebo(gazebo, start):
    simulator = start("simulator", simulator="gazebo", world=HERE / "room.yaml")
    with Stack("/sim", carried=False) as stack, spinning(Operator("/sim")) as operator:
        stack.start(*NODES)
        wait_for(simulator.ready, 120)
        assert descendants(simulator.popen.pid)
        operator.drive_to(1.0, 1.0)
