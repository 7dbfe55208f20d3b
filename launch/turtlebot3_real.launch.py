"""The stack on a real robot. Run it on the computer that drives the base."""

from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

ARGUMENTS = {
    "backend": ("auto", "what runs the network: auto, tensorrt or onnxruntime"),
    "max_speed": ("2.0", "a cap on the policy's speed, in m/s"),
    "guided": ("true", "plan through a map of the scans"),
    "record": ("", "a folder for a row and a bag for each goal"),
    "rviz": ("false", "start RViz"),
    "bringup": ("false", "start ROBOTIS's robot.launch.py too"),
    "remote_policy": ("false", "leave dqn_policy to policy.launch.py on another computer"),
}


def shared(package, name):
    return PathJoinSubstitution([FindPackageShare(package), "launch", name])


def node(executable, own_parameters, **options):
    parameters = {name: LaunchConfiguration(name) for name in ("policy", "robot_model", "use_sim_time")}
    return Node(
        package="bodqn_nav",
        executable=executable,
        namespace=LaunchConfiguration("namespace"),
        parameters=[parameters | own_parameters],
        output="screen",
        **options,
    )


def recorder(context):
    folder = LaunchConfiguration("record")
    return [node("recorder", {"record": ParameterValue(folder, value_type=str)})] if folder.perform(context) else []


def generate_launch_description():
    namespace = LaunchConfiguration("namespace")
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(name, default_value=d, description=text) for name, (d, text) in ARGUMENTS.items()),
            IncludeLaunchDescription(shared("bodqn_nav", "policy.launch.py")),  # which declares the other arguments
            node("guide", {"guided": LaunchConfiguration("guided")}),
            node("lidar_state", {}),
            node(
                "motion",
                {"max_speed": ParameterValue(LaunchConfiguration("max_speed"), value_type=float)},
                respawn=True,
            ),
            OpaqueFunction(function=recorder),
            GroupAction(
                [IncludeLaunchDescription(shared("turtlebot3_bringup", "robot.launch.py"))],
                condition=IfCondition(LaunchConfiguration("bringup")),
            ),
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=namespace,
                arguments=["-d", shared("bodqn_nav", "bodqn.rviz")],
                parameters=[{"use_sim_time": LaunchConfiguration("use_sim_time")}],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
