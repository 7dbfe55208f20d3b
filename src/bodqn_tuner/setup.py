"""The ament package, for colcon. The wheel is described by the pyproject.toml at the top."""

from setuptools import find_packages, setup

NODES = ("simulator", "tuner", "trainer")
LAUNCH = ("simulation.launch.py", "gazebo_tune.launch.py", "tuning.rviz")

setup(
    name="bodqn_tuner",
    version="0.1.0",
    packages=find_packages(),
    package_data={"bodqn_tuner.report": ["page.html"], "bodqn_tuner.sim.gazebo": ["models.sdf"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/bodqn_tuner"]),
        ("share/bodqn_tuner", ["package.xml"]),
        ("share/bodqn_tuner/launch", [f"launch/{name}" for name in LAUNCH]),
    ],
    entry_points={"console_scripts": [f"{name} = bodqn_tuner.nodes.{name}:main" for name in NODES]},
    zip_safe=False,
)
