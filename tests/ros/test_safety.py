import itertools
import os
import re
import signal
import time
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from rig import start_node, wait_for


def seconds_until_stopped(robot, since):
    wait_for(lambda: not robot.moving(), 5)
    stopped_at = next(t for t, v, w in robot.commands if t > since and not (v or w))
    time.sleep(0.6)
    assert not any(v or w for t, v, w in robot.commands if t > stopped_at)
    return stopped_at - since


@pytest.mark.parametrize(("stream", "status"), [("scans", "STALE_SCAN"), ("odometry", "STALE_ODOMETRY")])
def test_the_robot_stops_within_half_a_second_of_losing_a_sensor_and_goes_on_after(driving, operator, stream, status):
    spoiled, reports = getattr(driving, stream), []
    operator.create_subscription(DiagnosticArray, "/diagnostics", lambda m: reports.extend(m.status), 10)
    spoiled.change = lambda _: None
    assert seconds_until_stopped(driving, spoiled.sent_at[-1]) < 0.5
    operator.wait_for(status)
    wait_for(lambda: any(r.name == "/tb3/motion" and r.level == r.WARN and "stale" in r.message for r in reports))
    spoiled.change = lambda message: message
    wait_for(driving.moving)


@pytest.mark.parametrize("name", ["dqn_policy", "guide"])
def test_the_robot_stops_within_half_a_second_of_a_node_being_killed(driving, operator, stack, name):
    killed_at = time.monotonic()
    stack.processes[name].end(signal.SIGKILL)
    assert seconds_until_stopped(driving, killed_at) < 0.5
    operator.wait_for("STALE_ACTION")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_the_last_command_before_a_signal_ends_motion_is_zero(driving, stack, number):
    assert stack.processes["motion"].end(number) == 0
    time.sleep(0.1)
    assert driving.commands[-1][1:] == (0, 0)


def test_kill_9_of_motion_stops_the_robot_and_the_new_motion_sends_zero_first(driving, stack):
    killed_at = time.monotonic()
    stack.processes["motion"].end(signal.SIGKILL)
    assert seconds_until_stopped(driving, killed_at) < 0.5
    driving.commands.clear()
    stack.start("motion")
    assert wait_for(lambda: driving.commands)[0][1:] == (0, 0)
    wait_for(driving.moving)


def standby_of(stack):
    pid = stack.processes["motion"].popen.pid
    return int(wait_for(lambda: "".join(p.read_text() for p in Path(f"/proc/{pid}/task").glob("*/children"))))


@pytest.mark.skipif(os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST", reason="which forces shared memory")
def test_no_node_has_a_port_in_shared_memory_on_which_the_base_could_block(driving, stack):
    def has_port(pid):
        return bool(re.search(r"/dev/shm/fast\w+_port", Path(f"/proc/{pid}/maps").read_text()))

    assert has_port(os.getpid())
    assert not any(map(has_port, [standby_of(stack), *(process.popen.pid for process in stack.processes.values())]))


def test_the_robot_stands_while_no_standby_could_stop_it(driving, operator, stack):
    killed_at, first = time.monotonic(), standby_of(stack)
    os.kill(first, signal.SIGKILL)
    wait_for(lambda: standby_of(stack) != first)
    os.kill(second := standby_of(stack), signal.SIGSTOP)
    try:
        assert seconds_until_stopped(driving, killed_at) < 0.5
        assert operator.statuses[-1] == "UNGUARDED"
    finally:
        os.kill(second, signal.SIGCONT)
    wait_for(driving.moving)
    killed_at = time.monotonic()
    stack.processes["motion"].end(signal.SIGKILL)
    assert seconds_until_stopped(driving, killed_at) < 0.5


def test_a_motion_that_hangs_stops_the_robot(driving, stack):
    hung_at, process = time.monotonic(), stack.processes["motion"].popen
    process.send_signal(signal.SIGSTOP)
    try:
        assert seconds_until_stopped(driving, hung_at) < 0.5
    finally:
        process.send_signal(signal.SIGCONT)
    wait_for(driving.moving)


def test_an_emergency_stop_drops_the_goal_and_outlives_kill_9(driving, operator, stack):
    pressed_at = time.monotonic()
    operator.emergency_stop(True)
    try:
        assert seconds_until_stopped(driving, pressed_at) < 0.5
        stack.processes["motion"].end(signal.SIGKILL)
        operator.statuses.append("none")
        stack.start("motion")
        operator.wait_for("EMERGENCY_STOP")
        operator.send(3.0, 0.0)
        time.sleep(1.0)
    finally:
        operator.emergency_stop(False)
    time.sleep(1.0)
    assert not any(v or w for t, v, w in driving.commands if t > pressed_at + 0.5)
    operator.send(3.0, 0.0)
    wait_for(driving.moving)


def test_clocks_an_hour_apart_and_a_clock_step_do_not_matter(robot, operator):
    def skew(message):
        message.header.stamp.sec += 3600 if robot.body["x"] < 0.3 else -7200
        return message

    robot.scans.change = robot.odometry.change = skew
    operator.send(0.7, 0.0)
    operator.wait_for("DRIVING")  # until then, lidar_state may not have found the new robot's scans
    del operator.statuses[:-1]
    assert robot.body["x"] < 0.3
    operator.wait_for("REACHED", seconds=60)
    assert not [status for status in operator.statuses if status.startswith("STALE")]


@pytest.mark.parametrize("delays", [[0.2], [0.0, None, None]], ids=["200 ms late", "two in three lost"])
def test_it_drives_on_when_actions_are_late_or_lost(robot, operator, delays):
    operator.delays = itertools.cycle(delays).__next__
    operator.drive_to(1.0, -0.4)
    assert robot.pose()[:2] == pytest.approx((1.0, -0.4), abs=0.15)


def test_actions_that_are_too_old_are_dropped(driving, operator):
    operator.delays, since = lambda: 0.6, time.monotonic()
    assert seconds_until_stopped(driving, since) < 0.5
    time.sleep(1.0)
    assert (driving.moving(), operator.statuses[-1]) == (False, "STALE_ACTION")


def test_a_robot_that_does_not_move_is_stopped_with_the_reason_until_the_next_goal(driving, operator):
    driving.body["linear_gain"] = driving.body["angular_gain"] = 0.0
    operator.wait_for("STALLED", seconds=5)
    time.sleep(1.0)
    assert (driving.moving(), operator.statuses[-1]) == (False, "STALLED")
    operator.send(3.0, 0.0)
    wait_for(driving.moving, 2)


def test_max_speed_caps_the_speed_and_is_validated(driving, operator):
    client = operator.create_client(SetParameters, "motion/set_parameters")
    assert client.wait_for_service(30)

    def accepted(value):
        answer = client.call_async(
            SetParameters.Request(parameters=[Parameter("max_speed", value=value).to_parameter_msg()])
        )
        wait_for(answer.done)
        return answer.result().results[0].successful

    assert (accepted(-1.0), accepted(0.08)) == (False, True)
    time.sleep(1.0)
    assert max(v for _, v, _ in driving.commands[-5:]) == 0.08
    assert accepted(2.0)


def test_nodes_that_hold_different_policies_refuse_to_drive(robot, operator, stack):
    stack.start("dqn_policy", policy="turtlebot3_waffle_pi")
    operator.wait_for("POLICY_MISMATCH")
    since = time.monotonic()
    operator.send(3.0, 0.0)
    time.sleep(1.0)
    stack.start("dqn_policy")
    time.sleep(1.0)
    assert not any(v or w for t, v, w in robot.commands if t > since)


@pytest.mark.parametrize("name", ["dqn_policy", "motion"])
def test_a_burgers_policy_on_a_waffle_pi_is_refused(monkeypatch, name):
    monkeypatch.setenv("TURTLEBOT3_MODEL", "waffle_pi")
    process = start_node(name, "/waffle", policy="turtlebot3_burger")
    assert process.popen.wait(60) == 2
    assert process.output().splitlines()[-1].endswith("policy for the turtlebot3_burger, and this robot is a waffle_pi")
