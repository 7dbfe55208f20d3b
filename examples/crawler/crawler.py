"""A robot that has to learn to drag itself along with an arm and a hand."""

import math

import gymnasium
import numpy as np

SHOULDER, ARM, HAND = complex(0.8, 0.4), 0.6, 0.4
"""Metres. The shoulder is measured forwards and upwards from the body's rear corner, which rests on the floor."""
ARM_ANGLES, HAND_ANGLES = (math.radians(20), math.radians(-20)), (math.radians(-30), math.radians(-100))
"""The arm from up to down, against the body; the hand from out to in, against the arm."""
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))
"""The actions: arm up, arm down, hand out, hand in."""


class Crawler(gymnasium.Env):
    """The state is the position of each joint, and the reward is the metres gained. An episode ends at `distance`."""

    def __init__(self, positions=2, distance=50.0):
        if positions < 2 or distance <= 0:
            raise ValueError("positions should be at least 2, and distance above 0")
        self.observation_space = gymnasium.spaces.MultiDiscrete([positions, positions])
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))
        arm, hand = np.linspace(*ARM_ANGLES, positions)[:, None], np.linspace(*HAND_ANGLES, positions)
        self.tips = SHOULDER + ARM * np.exp(1j * arm) + HAND * np.exp(1j * (arm + hand))
        self.distance = distance

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.joints, self.travelled = np.zeros(2, int), 0.0
        return self.joints, {}

    def step(self, action):
        before = self.tips[tuple(self.joints)]
        self.joints = (self.joints + MOVES[action]).clip(0, len(self.tips) - 1)
        gained = pull(before, self.tips[tuple(self.joints)])
        self.travelled += gained
        # Arriving is not terminal: the state does not tell how far it is to the end.
        return self.joints, gained, False, self.travelled >= self.distance, {}


def pull(start, end):
    """Return how far the body moves while its fingertip goes from `start` to `end`, in the body's frame.

    A tip below the body grips the floor and tilts the body, whose rear corner then stays |tip| behind it.
    """
    if start.imag > 0 and end.imag > 0:
        return 0.0
    if start.imag > 0 or end.imag > 0:
        touch = start + (end - start) * start.imag / (start.imag - end.imag)
        start, end = (touch, end) if start.imag > 0 else (start, touch)
    return float(abs(start) - abs(end))
