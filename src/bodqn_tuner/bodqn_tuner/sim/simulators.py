"""The simulators, by name."""

from typing import Literal

from bodqn_tuner.sim.builtin import BuiltinSimulator
from bodqn_tuner.sim.common import Simulator

SimulatorName = Literal["builtin", "gazebo"]


def simulator_class(name: SimulatorName) -> type[Simulator]:
    """Raises Unavailable, which says what to install, if Gazebo is wanted and missing."""
    if name == "builtin":
        return BuiltinSimulator
    from bodqn_tuner.sim.gazebo.installation import find_gazebo
    from bodqn_tuner.sim.gazebo.simulator import GazeboSimulator

    find_gazebo()
    return GazeboSimulator
