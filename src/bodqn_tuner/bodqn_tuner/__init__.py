"""What runs on the workstation: worlds, simulator, learner, search, studies and reports."""

import sys

# Importing Gymnasium takes several times as long as printing a command's help.
if "gymnasium" in sys.modules or {"-h", "--help"}.isdisjoint(sys.argv):
    import gymnasium

    gymnasium.register(
        "bodqn/Navigation-v0",
        entry_point="bodqn_tuner.sim.env:NavigationEnv",
        vector_entry_point="bodqn_tuner.sim.env:make_vector",
    )
