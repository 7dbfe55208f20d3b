import os
import shutil
import signal
import time

import pytest

from bodqn_nav.trials import Table
from rig import HERE, Operator, Process, simulated_robot, spinning, wait_for

pytest.importorskip("launch_ros", reason="launch_ros is in no package registry; it comes with a ROS install")


@pytest.fixture
def launch():
    processes = []

    def launch(*arguments, nodes):
        processes.append(process := Process(shutil.which("ros2"), "launch", *arguments, start_new_session=True))
        wait_for(lambda: process.ready(nodes), 120)
        return process

    yield launch
    for process in processes:
        process.end()
        assert "Traceback" not in process.output(), process.output()


def test_the_real_launch_drives_a_robot_and_respawns_motion_and_stops_it_on_a_hang_up(launch):
    with simulated_robot("/real") as robot, spinning(Operator("/real")) as operator:
        process = launch("bodqn_nav", "turtlebot3_real.launch.py", "namespace:=real", "max_speed:=1", nodes=4)
        operator.drive_to(0.5, 0.0)
        operator.send(3.5, 0.0)
        wait_for(robot.moving)
        motion = next(line for line in process.output().splitlines() if "[motion-" in line and "pid [" in line)
        os.kill(int(motion.rpartition("[")[2].rstrip("]")), signal.SIGKILL)
        wait_for(lambda: not robot.moving(), 1.0)
        wait_for(robot.moving)
        os.killpg(process.popen.pid, signal.SIGHUP)
        time.sleep(1.0)
        assert not robot.moving()


def test_the_policy_may_run_from_a_launch_of_its_own(launch):
    with simulated_robot("/split"), spinning(Operator("/split")) as operator:
        launch("bodqn_nav", "turtlebot3_real.launch.py", "namespace:=split", "remote_policy:=true", nodes=3)
        operator.wait_for("STALE_ACTION")
        launch("bodqn_nav", "policy.launch.py", "namespace:=split", "backend:=auto", nodes=1)
        operator.drive_to(0.5, 0.0)


def test_the_simulation_launch_drives_and_keeps_to_its_namespace(launch, tmp_path):
    with spinning(Operator("/sim")) as operator:
        launch("bodqn_tuner", "simulation.launch.py", f"world:={HERE / 'room.yaml'}", f"record:={tmp_path}", nodes=6)
        operator.drive_to(0.5, 0.0)
        assert wait_for(Table(tmp_path).rows)[0]["outcome"] == "REACHED"
        doctor = Process(shutil.which("ros2"), "run", "bodqn_nav", "doctor", "--namespace", "sim")
        assert doctor.popen.wait(60) == 0, doctor.output()
        topics = {topic for topic, _ in operator.get_topic_names_and_types() if not topic.startswith("/sim/")}
    assert topics <= {"/diagnostics", "/rosout", "/parameter_events"}


def test_the_simulation_launch_drives_in_gazebo(gazebo, launch):
    with spinning(Operator("/sim")) as operator:
        launch("bodqn_tuner", "simulation.launch.py", f"world:={HERE / 'room.yaml'}", "simulator:=gazebo", nodes=5)
        operator.drive_to(0.5, 0.0)
