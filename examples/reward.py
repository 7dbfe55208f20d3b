"""A reward that keeps the robot further from obstacles than the built-in one does. See reward.yaml."""

import numpy as np


def roomy(steps, distance=0.3, cost=0.1):
    """Charge up to `cost` per second for being nearer than `distance` metres to anything."""
    closeness = np.clip(1 - steps.clearance / distance, 0, 1)
    return steps.builtin - cost * closeness * steps.duration
