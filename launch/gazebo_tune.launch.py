"""A tuner node, and trainer nodes that each learn in a Gazebo of their own. It ends when the study does."""

import os

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition, evaluate_condition_expression
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

ARGUMENTS = {
    "study": ("", "a study file"),
    "out": ("runs/gazebo", "the output folder; a study in it is resumed"),
    "minutes": ("0", "for all of it; 0 leaves it to the study file, or else 27"),
    "start": ("", "a policy to fine-tune, or scratch; by default, the winner of a built-in study"),
    "trainers": (str(min(len(os.sched_getaffinity(0)), 8)), "how many to start here; more may join from elsewhere"),
    "gui": ("false", "open the first trainer's Gazebo window"),
    "rviz": ("false", "start RViz"),
    "namespace": ("tuning", "of the study's nodes"),
}
COMMON = {"package": "bodqn_tuner", "namespace": LaunchConfiguration("namespace"), "output": "screen"}


def trainers(context):
    count = LaunchConfiguration("trainers").perform(context)
    if not count.isdecimal():
        raise ValueError(f"trainers should be a whole number, not {count!r}")
    gui = evaluate_condition_expression(context, [LaunchConfiguration("gui")])
    options = {"executable": "trainer", "respawn": True, "respawn_delay": 2.0, **COMMON}
    return [Node(name=f"trainer_{i}", parameters=[{"gui": gui and i == 0}], **options) for i in range(int(count))]


def generate_launch_description():
    kinds = {"study": str, "out": str, "start": str, "minutes": float}
    parameters = {name: ParameterValue(LaunchConfiguration(name), value_type=kind) for name, kind in kinds.items()}
    layout = PathJoinSubstitution([FindPackageShare("bodqn_tuner"), "launch", "tuning.rviz"])
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(name, default_value=d, description=text) for name, (d, text) in ARGUMENTS.items()),
            OpaqueFunction(function=trainers),
            Node(executable="tuner", parameters=[parameters], on_exit=Shutdown(), **COMMON),
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=LaunchConfiguration("namespace"),
                arguments=["-d", layout],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
