"""The stack driving a simulated robot, in a namespace that keeps it, and its TF, apart from any real one."""

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node, SetRemap
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

WORLD_ARGUMENTS = {
    "simulator": ("builtin", "builtin or gazebo"),
    "gui": ("false", "open Gazebo's window"),
    "task": ("obstacle_course", "the task from which to draw a world"),
    "map": ("none", "a ROS map's YAML file"),
    "world": ("none", "a world file"),
    "seed": ("0", "chooses the world and the start"),
    "lidar": ("lds-03", "gazebo, lds-01, lds-02, lds-03 or rplidar"),
}


def generate_launch_description():
    stack = PathJoinSubstitution([FindPackageShare("bodqn_nav"), "launch", "turtlebot3_real.launch.py"])
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=d, description=text)
                for name, (d, text) in WORLD_ARGUMENTS.items()
            ),
            SetRemap("/tf", "tf"),
            SetRemap("/tf_static", "tf_static"),
            IncludeLaunchDescription(stack, launch_arguments=[("namespace", "sim"), ("bringup", "false")]),
            Node(
                package="bodqn_tuner",
                executable="simulator",
                namespace="sim",
                parameters=[{name: LaunchConfiguration(name) for name in (*WORLD_ARGUMENTS, "policy", "robot_model")}],
                output="screen",
            ),
        ]
    )
