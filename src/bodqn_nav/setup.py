"""The ament package, for colcon. The wheel is described by the pyproject.toml at the top."""

from setuptools import find_packages, setup

NODES = ("guide", "lidar_state", "dqn_policy", "motion", "recorder", "run_goals", "doctor")
LAUNCH = ("turtlebot3_real.launch.py", "policy.launch.py", "bodqn.rviz")

setup(
    name="bodqn_nav",
    version="0.1.0",
    packages=find_packages(),
    package_data={"bodqn_nav": ["models/*.onnx"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/bodqn_nav"]),
        ("share/bodqn_nav", ["package.xml"]),
        ("share/bodqn_nav/launch", [f"launch/{name}" for name in LAUNCH]),
    ],
    entry_points={"console_scripts": [f"{name} = bodqn_nav.nodes.{name}:main" for name in NODES]},
    zip_safe=False,
)
