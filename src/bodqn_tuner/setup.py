"""The ament package, for colcon. The wheel is described by the pyproject.toml at the top."""

from setuptools import find_packages, setup

setup(
    name="bodqn_tuner",
    version="0.1.0",
    packages=find_packages(),
    package_data={"bodqn_tuner.report": ["page.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/bodqn_tuner"]),
        ("share/bodqn_tuner", ["package.xml"]),
        ("share/bodqn_tuner/launch", ["launch/simulation.launch.py"]),
    ],
    entry_points={"console_scripts": ["simulator = bodqn_tuner.nodes.simulator:main"]},
    zip_safe=False,
)
