"""What the user's own reward function gets, and the check of what it returns."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bodqn_nav.errors import InputError
from bodqn_tuner import own_code


class Steps(NamedTuple):
    """One step of each of n robots. Every array has shape (n,), but for the state."""

    state: np.ndarray
    """After the step, shape (n, 12): ten ranges from right to left, and the goal's distance and bearing."""
    action: np.ndarray
    last_action: np.ndarray
    """Forward, left, right or stop, as 0 to 3."""
    linear: np.ndarray
    angular: np.ndarray
    """The command, in m/s and rad/s."""
    duration: np.ndarray
    """Seconds. It varies between episodes, so multiply a cost per second by it."""
    progress: np.ndarray
    """Metres gained along the shortest path."""
    clearance: np.ndarray
    """Metres from the footprint to the nearest obstacle, up to about 1."""
    success: np.ndarray
    collision: np.ndarray
    timeout: np.ndarray
    builtin: np.ndarray
    """The built-in reward."""


def parameters_of(name: str, source: str) -> dict[str, object]:
    """Return the default of each parameter after the first, or None."""
    return dict(list(own_code.defaults_of(own_code.load(name, source)).items())[1:])


def call(name: str, source: str, steps: Steps, parameters: Mapping[str, float]) -> np.ndarray:
    with own_code.explained(name.rpartition(":")[0]):
        rewards = np.array(own_code.load(name, source)(steps, **parameters), float)
    if rewards.shape != steps.builtin.shape:
        raise InputError(f"{name}: should return one reward for each robot, not an array of shape {rewards.shape}")
    if not np.isfinite(rewards).all():
        raise InputError(f"{name}: returned a reward that is not finite")
    return rewards
