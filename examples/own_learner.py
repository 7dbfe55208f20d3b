"""A learner of your own: random search over linear policies, with one candidate for each copy of the environment."""

import numpy as np
import torch

from bodqn_tuner.agents.learner import Learner, count_actions, flattened
from bodqn_tuner.agents.settings import LearnerSettings


class HillClimber(Learner):
    class Settings(LearnerSettings):
        spread: float = 0.1

    def __init__(self, env, settings, seed):
        super().__init__(env, settings, seed)
        self.rng = np.random.default_rng(seed)
        self.weights = np.zeros((count_actions("HillClimber", env), flattened(env, env.observations).shape[1]))

    def step(self, progress):
        """Play one episode with each candidate, and move to the best."""
        env = self.env
        candidates = self.rng.normal(self.weights, self.settings.spread, (env.num_envs, *self.weights.shape))
        returns, playing = np.zeros(env.num_envs), np.ones(env.num_envs, bool)
        observations, _ = env.reset()
        while playing.any():
            actions = np.einsum("nai,ni->na", candidates, flattened(env, observations)).argmax(1)
            observations, rewards, *_ = env.step(actions)
            returns += playing * rewards
            playing &= ~env.ended
        self.weights = candidates[returns.argmax()]

    def act(self, observations):
        return (flattened(self.env, observations) @ self.weights.T).argmax(1)

    # With these two, a trial can pause and resume.
    def save(self):
        return {"weights": self.weights}

    def load(self, saved):
        self.weights = saved["weights"]

    # With this, it writes policy.onnx.
    def policy_network(self):
        layer = torch.nn.Linear(*self.weights.shape[::-1], bias=False)
        layer.weight.data[:] = torch.tensor(self.weights)
        return torch.nn.Sequential(layer)
