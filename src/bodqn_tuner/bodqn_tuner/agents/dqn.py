"""Deep Q-learning, for vector observations and discrete actions."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import flatdim

from bodqn_nav.jit import kernel
from bodqn_tuner.agents.checkpoint import copy_into
from bodqn_tuner.agents.learner import (
    Arrays,
    Diverged,
    Experience,
    Learner,
    check_memory,
    count_actions,
    flattened,
    is_image,
    refuse,
)
from bodqn_tuner.agents.network import Network, Pass, fastest_dtype
from bodqn_tuner.agents.replay import Batch, Replay
from bodqn_tuner.agents.settings import DqnSettings
from bodqn_tuner.sim.rng import streams, uniform

WARM_UP = 1000
"""Steps of experience before the first update."""
AVERAGE_EVERY = 8
BETAS, ADAM_EPSILON = (0.9, 0.999), 1e-8


def epsilon_at(settings: DqnSettings, progress: float) -> float:
    falling = max(1 - progress / settings.exploration_share, 0.0)
    return settings.final_exploration + (settings.exploration - settings.final_exploration) * falling


def rate_at(settings: DqnSettings, progress: float) -> float:
    return settings.learning_rate * (1 - progress if settings.anneal else 1.0)


def average_share(settings: DqnSettings, updates: int) -> float:
    """Return how far the mean of the weights moves now. Early on, it spans only a tenth of the updates."""
    if updates % AVERAGE_EVERY or settings.averaging == 1:
        return 0.0
    return min(max(settings.averaging, 10 / updates) * AVERAGE_EVERY, 1.0)


def is_averaged(settings: DqnSettings, updates: int) -> bool:
    return settings.averaging < 1 and updates >= AVERAGE_EVERY


class Dqn(Learner):
    """One step of every environment, then one update, for each call of `step`."""

    Settings = DqnSettings

    @torch.inference_mode()
    def __init__(self, env: Experience, settings: DqnSettings, seed: int, start: Network | None = None) -> None:
        super().__init__(env, settings, seed)
        self.updates = 0
        self._timed = env.metadata.get("tells_duration", False)
        actions, space = count_actions("dqn", env), env.single_observation_space
        if is_image(space) or not space.is_np_flattenable:
            raise refuse("dqn", "vector observations (cnn-dqn takes images)", space)
        inputs = flatdim(space)
        check_memory("learner.replay_size", 4 * inputs * settings.replay_size)
        sizes = (inputs, *[settings.width] * settings.depth, actions)
        self.network, self._target = (Network(sizes, fastest_dtype(settings.width)) for _ in range(2))
        self._average, self._policy, self._policy_at = Network(sizes), Network(sizes), -1
        self.network.initialise(torch.Generator().manual_seed(seed))
        if start:
            self.network.load(start.parameters)
        self._target.load(self.network.parameters)
        self._moments = torch.zeros(2, len(self.network.parameters))
        self._each_moment = [self._moments[0]], [self._moments[1]]
        rng = np.random.default_rng(seed)
        self._explorers = streams(rng, env.num_envs)
        self.replay = Replay(settings.replay_size, env.num_envs, inputs, streams(rng, settings.batch_size))

        # One forward pass serves the batch, the environments and, for double Q-learning, the next states.
        size = settings.batch_size
        rows = np.zeros((2 * size + env.num_envs, inputs), np.float32)
        self._observations = rows[size:-size]
        returns, discounts = np.zeros((2, size), np.float32)
        self._batch = Batch(rows[:size], np.zeros(size, int), returns, discounts, rows[-size:])
        self._online_pass = Pass(self.network, torch.from_numpy(rows if settings.double else rows[:-size]), size)
        self._target_pass = Pass(self._target, torch.from_numpy(self._batch.next_observations))
        self._slope, self._adam_step = torch.zeros(size, sizes[-1]), torch.zeros(())
        shared = (self._online_pass.outputs, self._target_pass.outputs, self._slope, self._adam_step)
        self._values, self._next_values, self._slopes, self._adam_steps = (tensor.numpy() for tensor in shared)

        self._observations[:] = flattened(env, env.observations)
        self.replay.begin(self._observations)

    @torch.inference_mode()
    def step(self, progress: float) -> None:
        settings, size, values = self.settings, self.settings.batch_size, self._values
        learning = self.env.steps >= WARM_UP
        if learning:
            self.replay.sample(settings.n_step, self._batch)
        self._online_pass.forward()
        self._explore(values[size : size + self.env.num_envs], epsilon_at(settings, progress))

        if learning:
            self._target_pass.forward()
            preferences = values[-size:] if settings.double else self._next_values
            error = _slopes(values, preferences, self._next_values, self._batch, self._slopes)
            if not math.isfinite(error):
                raise Diverged(f"the Q-values diverged after {self.updates} updates")
            self._online_pass.backward(self._slope)
            self._update(rate_at(settings, progress))

    def _explore(self, values: np.ndarray, epsilon: float) -> None:
        actions, restarting = np.empty(len(values), np.int64), self.env.ended
        _choose(values, epsilon, self._explorers, actions)
        observations, rewards, terminated, _, info = self.env.step(actions)
        # A timeout is not terminal: the state has no clock, so it says nothing about the state's value.
        discounts = ~terminated * self.settings.discount ** (info["duration"] if self._timed else 1.0)
        self._observations[:] = flattened(self.env, observations)
        self.replay.add(actions, rewards, discounts, restarting, self._observations)

    def _update(self, learning_rate: float) -> None:
        self._adam_steps[()] = self.updates = self.updates + 1
        parameters = self.network.parameters
        # The kernel of torch.optim.Adam(fused=True), whose Python wrapper takes longer than it does.
        torch._fused_adam_(
            [parameters],
            [self._online_pass.gradient],
            *self._each_moment,
            [],
            [self._adam_step],
            lr=learning_rate,
            beta1=BETAS[0],
            beta2=BETAS[1],
            weight_decay=0.0,
            eps=ADAM_EPSILON,
            amsgrad=False,
            maximize=False,
        )
        self.network.refresh()
        if self.updates % self.settings.target_period == 0:
            self._target.load(parameters)
        if share := average_share(self.settings, self.updates):
            self._average.parameters.lerp_(parameters, share)

    @torch.inference_mode()
    def policy(self) -> Network:
        """Return the network to deploy, in float32."""
        if self._policy_at != self.updates:
            averaged = is_averaged(self.settings, self.updates)
            self._policy.load((self._average if averaged else self.network).parameters)
            self._policy_at = self.updates
        return self._policy

    @torch.inference_mode()
    def act(self, observations: Any) -> np.ndarray:
        return self.policy()(torch.from_numpy(flattened(self.env, observations))).numpy().argmax(1)

    def policy_network(self) -> torch.nn.Sequential:
        return self.policy().as_sequential()

    def save(self) -> Arrays:
        return self.arrays() | {"updates": np.array(self.updates), "replay": self.replay.filled()}

    @torch.inference_mode()
    def load(self, saved: Arrays) -> None:
        copy_into(self.arrays(), saved)
        self.replay.filled()[...] = saved["replay"]
        self.updates = int(saved["updates"])
        self.network.refresh()
        self._target.refresh()
        if not np.array_equal(now := flattened(self.env, self.env.observations), self._observations):
            self._observations[:] = now
            self.replay.interrupt(self._observations)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return views of the arrays that change during training, but for the replay buffer."""
        return {
            "network": self.network.parameters.numpy(),
            "target": self._target.parameters.numpy(),
            "average": self._average.parameters.numpy(),
            "moments": self._moments.numpy(),
            "stored": self.replay.steps,
            "draws": self.replay.draws,
            "explorers": self._explorers,
            "observations": self._observations,
        }


@kernel
def best(values: np.ndarray) -> int:
    found = 0
    for action in range(1, len(values)):
        found = action if values[action] > values[found] else found
    return found


@kernel
def epsilon_greedy(values: np.ndarray, epsilon: float, luck: float) -> int:
    """`luck` is uniform in [0, 1), and so is luck / epsilon below it."""
    return int(luck / epsilon * len(values)) if luck < epsilon else best(values)


@kernel
def _choose(values: np.ndarray, epsilon: float, explorers: np.ndarray, actions: np.ndarray) -> None:
    for i in range(len(actions)):
        actions[i] = epsilon_greedy(values[i], epsilon, uniform(explorers[i], 0.0, 1.0))


@kernel
def huber_slope(values: np.ndarray, action: int, target: float, batch_size: int, slope: np.ndarray) -> float:
    """Write the slope of the mean Huber loss by one sample's `values`, and return its absolute error."""
    error = values[action] - target
    for other in range(len(slope)):
        slope[other] = 0.0
    slope[action] = min(max(error, -1.0), 1.0) / batch_size
    return abs(error)


@kernel
def target_of(total: float, discount: float, preferences: np.ndarray, next_values: np.ndarray) -> float:
    return total + discount * next_values[best(preferences)]


@kernel
def _slopes(
    values: np.ndarray, preferences: np.ndarray, next_values: np.ndarray, batch: Batch, slope: np.ndarray
) -> float:
    total = 0.0
    for i in range(len(slope)):
        target = target_of(batch.returns[i], batch.discounts[i], preferences[i], next_values[i])
        total += huber_slope(values[i], batch.actions[i], target, len(slope), slope[i])
    return total
