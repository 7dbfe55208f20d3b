import argparse
import os

import pytest
from geometry_msgs.msg import TwistStamped

from bodqn_nav.diagnosis import diagnose
from bodqn_nav.nodes.doctor import DoctorNode
from rig import spinning, start_tool, wait_for


class PatientDoctor(DoctorNode):
    def _conclude(self):
        pass

    def finds(self, link=None, cause="", fix=""):
        def found():
            self.finding = finding = diagnose(self.evidence())
            return finding and finding.link == link and cause in finding.cause and fix in finding.fix

        try:
            wait_for(found if link else lambda: found() is None)
        except AssertionError:
            raise AssertionError(f"expected {link}, found {self.finding}") from None


def doctor_in(namespace):
    node = PatientDoctor(argparse.Namespace(namespace=namespace))
    node.start()
    return spinning(node)


@pytest.fixture
def doctor(robot, operator):
    operator.drive_to(0.2, 0.0)
    with doctor_in(robot.get_namespace()) as node:
        node.finds(None)
        yield node


def test_the_command_passes_a_healthy_robot_and_names_a_wrong_domain(doctor):
    domain = str(int(os.environ["ROS_DOMAIN_ID"]) - 30)
    alone = start_tool("doctor", env=os.environ | {"ROS_DOMAIN_ID": domain})
    healthy = start_tool("doctor", "--namespace", "tb3")
    assert (healthy.popen.wait(60), alone.popen.wait(60)) == (0, 1)
    assert healthy.output().splitlines()[-1] == "Every link holds. The robot's status is 'goal reached'."
    assert alone.output().startswith(f"BROKEN  domain: no other node is on ROS_DOMAIN_ID {domain}\n")


def test_it_finds_the_first_of_several_broken_sensors(doctor, robot):
    with doctor_in("/other") as elsewhere:
        elsewhere.finds("scan", "nothing publishes /other/scan", "use the namespace /tb3")
    robot.odometry.change = lambda _: None
    doctor.finds("odometry", "no message comes")
    robot.scans.change = lambda _: None
    doctor.finds("scan", "no message comes")


def test_it_finds_frames_that_tf_does_not_join(doctor, robot, operator):
    operator.send(1.0, 0.0, frame="map")
    doctor.finds("TF", "goal's frame", "base_footprint or base_scan or odom")
    operator.drive_to(0.0, 0.0)

    def rename(scan):
        scan.header.frame_id = "laser"
        return scan

    robot.scans.change = rename
    doctor.finds("TF", "from 'laser' to 'odom'")


def test_it_finds_a_missing_node_and_differing_policies(doctor, stack):
    stack.processes["dqn_policy"].end()
    doctor.finds("nodes", "dqn_policy is not running")
    stack.start("dqn_policy", policy="turtlebot3_waffle_pi")
    doctor.finds("policies", "dqn_policy has turtlebot3_waffle_pi")
    stack.start("dqn_policy")
    doctor.finds("status", "held different policy files", "send a new goal")


def test_it_finds_an_emergency_stop_a_rival_and_a_missing_base(doctor, robot, operator):
    operator.emergency_stop(True)
    try:
        doctor.finds("emergency stop", fix="/tb3/emergency_stop")
    finally:
        operator.emergency_stop(False)
    operator.create_publisher(TwistStamped, "cmd_vel", 10)
    doctor.finds("cmd_vel", "also published by operator")
    robot.destroy_subscription(next(s for s in robot.subscriptions if s.topic_name.endswith("cmd_vel")))
    doctor.finds("cmd_vel", "no base subscribes")
