"""The policy node alone, for a computer beside the robot's, such as a Jetson Nano."""

from launch.actions import DeclareLaunchArgument
from launch.conditions import UnlessCondition
from launch.substitutions import EnvironmentVariable, LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription

MODEL = EnvironmentVariable("TURTLEBOT3_MODEL", default_value="any")
ARGUMENTS = {
    "policy": ("shipped", "an ONNX file, or 'shipped' for the robot model's own"),
    "backend": ("tensorrt", "what runs the network: auto, tensorrt or onnxruntime"),
    "robot_model": (MODEL, "burger, waffle_pi or any"),
    "namespace": ("", "the robot's"),
    "use_sim_time": ("false", "follow /clock"),
}


def generate_launch_description():
    parameters = {name: LaunchConfiguration(name) for name in ARGUMENTS if name != "namespace"}
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(name, default_value=d, description=text) for name, (d, text) in ARGUMENTS.items()),
            Node(
                package="bodqn_nav",
                executable="dqn_policy",
                namespace=LaunchConfiguration("namespace"),
                parameters=[parameters],
                output="screen",
                condition=UnlessCondition(LaunchConfiguration("remote_policy", default="false")),
            ),
        ]
    )
