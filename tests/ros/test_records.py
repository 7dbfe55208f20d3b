import math
import signal

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.trials import Table
from bodqn_tuner.evaluation.bags import read_bag
from rig import start_node, start_tool, wait_for


def test_a_recorded_run_gives_the_rows_that_the_simulator_knows_to_be_true(robot, operator, tmp_path):
    recorder, table, clearances = start_node("recorder", "/tb3", ["/tf:=tf"], record=tmp_path), Table(tmp_path), []
    wait_for(lambda: recorder.ready() and operator.count_subscribers("bodqn/step") >= 2)
    robot.every(0.05, lambda: clearances.append(robot.body["clearance"]))
    runner = start_tool("run_goals", goals(tmp_path, "1, 1, 1.5"), "--record", tmp_path, "--namespace", "tb3")
    wait_for(robot.moving)
    began = robot.body["time"]
    operator.wait_for("REACHED")
    seconds, driven, least = robot.body["time"] - began, robot.body["driven"], min(clearances)
    assert runner.popen.wait(60) == 0
    operator.send(-1.0, 1.0)
    wait_for(robot.moving)
    operator.send(2000.0, 0.0)
    wait_for(lambda: len(table.rows()) == 3)
    operator.send(3.0, 0.0)
    wait_for(robot.moving)
    assert recorder.end() == 0

    rows = table.rows()
    assert [(row["trial"], row["x"], row["outcome"]) for row in rows] == [
        ("1", "1.000", "REACHED"),
        ("2", "-1.000", "PREEMPTED"),
        ("3", "2000.000", "GOAL_TOO_FAR"),
        ("4", "3.000", "INTERRUPTED"),
    ]
    first = rows[0]
    assert float(first["seconds"]) == pytest.approx(seconds, rel=0.15)
    assert float(first["path_m"]) == pytest.approx(driven, abs=0.05)
    assert float(first["least_clearance_m"]) == pytest.approx(least, abs=0.04)
    assert int(first["steps"]) == pytest.approx(10 * seconds, rel=0.15)
    assert 0 < float(first["latency_median_ms"]) <= float(first["latency_max_ms"]) < 300
    assert first["policy"] == PolicyFile.read("turtlebot3_burger").label

    recording = read_bag(tmp_path / first["bag"])
    assert math.dist(recording.odometry[-1, 1:3], (1, 1)) < 0.15
    # Busy nodes skip to the newest scan, which the bag does not.
    assert int(first["steps"]) - 3 <= len(list(recording.scans())) <= 10 * float(first["seconds"]) + 3
    with AnyReader([tmp_path / first["bag"]]) as reader:
        assert reader.topics["/tb3/tf"].msgcount
        steps = [
            reader.deserialize(raw, c.msgtype)
            for c, _, raw in reader.messages(reader.topics["/tb3/bodqn/step"].connections)
        ]
    overrides = np.isin([step.status for step in steps], ["SHIELDED", "RECOVERING", "BLOCKED", "PLANNING"]).sum()
    assert int(first["overrides"]) == pytest.approx(overrides, abs=1)


def goals(folder, *lines):
    (folder / "goals.csv").write_text("\n".join(lines))
    return folder / "goals.csv"


def test_the_runner_stops_the_robot_on_a_signal_and_at_an_emergency_stop_and_resumes(robot, operator, tmp_path):
    arguments = goals(tmp_path, "0.3 0", "0.9 0", "2 0", "1.2 0"), "--record", tmp_path, "--namespace", "tb3"
    runner = start_tool("run_goals", *arguments)
    wait_for(lambda: robot.body["x"] > 0.45)
    runner.end(signal.SIGHUP)
    wait_for(lambda: not robot.moving(), 1)

    runner = start_tool("run_goals", *arguments)
    wait_for(lambda: robot.body["x"] > 1.0)
    operator.emergency_stop(True)
    try:
        assert runner.popen.wait(30) == 1
        refused = start_tool("run_goals", *arguments)
        assert (refused.popen.wait(30), "emergency stop" in refused.output()) == (2, True)
    finally:
        operator.emergency_stop(False)

    runner = start_tool("run_goals", *arguments)
    assert runner.popen.wait(60) == 0
    assert runner.output().splitlines()[-1].startswith("3 of 4 goals reached")
    tried = [(row["x"], row["outcome"]) for row in Table(tmp_path).rows()]
    assert tried.pop(1) in [("0.900", "CANCELLED"), ("0.900", "INTERRUPTED")]
    assert tried == [("0.300", "REACHED"), ("0.900", "REACHED"), ("2.000", "EMERGENCY_STOP"), ("1.200", "REACHED")]
