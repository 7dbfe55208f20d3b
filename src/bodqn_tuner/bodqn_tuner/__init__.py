"""What runs on the workstation: worlds, simulator, learner, search, studies and reports."""

import gymnasium

gymnasium.register(
    "bodqn/Navigation-v0",
    entry_point="bodqn_tuner.sim.env:NavigationEnv",
    vector_entry_point="bodqn_tuner.sim.env:make_vector",
)
