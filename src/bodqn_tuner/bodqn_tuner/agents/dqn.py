"""Deep Q-learning on any vector environment with flat observations and discrete actions."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import flatdim
from gymnasium.vector import VectorEnv

from bodqn_nav.jit import kernel
from bodqn_tuner.agents.network import Network, Pass, fastest_dtype
from bodqn_tuner.agents.replay import Batch, Replay
from bodqn_tuner.agents.settings import DqnSettings

WARM_UP = 1000
"""Steps of experience before the first update."""
AVERAGE_EVERY = 8


class Diverged(ArithmeticError):
    """The Q-values are no longer finite."""


class Dqn:
    """One step of every environment, then one update, for each call of `step`."""

    def __init__(self, env: VectorEnv, settings: DqnSettings, seed: int, start: Network | None = None) -> None:
        self.env, self.settings = env, settings
        self.steps = self.updates = 0
        self.episodes: list[tuple[int, float]] = []
        """The step count at the end of each episode, and its total reward."""

        inputs, actions = flatdim(env.single_observation_space), flatdim(env.single_action_space)
        sizes = (inputs, *[settings.width] * settings.depth, actions)
        self.network, self._target = (Network(sizes, fastest_dtype(settings.width)) for _ in range(2))
        self._average = Network(sizes)
        self.network.initialise(torch.Generator().manual_seed(seed))
        if start:
            self.network.load(start.parameters)
        self._target.load(self.network.parameters)
        self._moments = torch.zeros(2, len(self.network.parameters))
        self._rng = np.random.default_rng(seed)
        self._replay = Replay(settings.replay_size, env.num_envs, inputs, int(self._rng.integers(2**63)))

        # One forward pass serves the batch, the environments and, for double Q-learning, the next states.
        size = settings.batch_size
        rows = np.zeros((2 * size + env.num_envs, inputs), np.float32)
        self._observations = rows[size:-size]
        returns, discounts = np.zeros((2, size), np.float32)
        self._batch = Batch(rows[:size], np.zeros(size, int), returns, discounts, rows[-size:])
        self._online_pass = Pass(self.network, torch.from_numpy(rows if settings.double else rows[:-size]), size)
        self._target_pass = Pass(self._target, torch.from_numpy(self._batch.next_observations))
        self._slope = torch.zeros(size, sizes[-1])

        self._observations[:] = env.reset(seed=seed)[0]
        self._replay.begin(self._observations)
        self._restarting = np.zeros(env.num_envs, bool)
        self._totals = np.zeros(env.num_envs)

    def step(self, progress: float) -> None:
        """Act, store and learn. `progress` is the share of the budget that has been used."""
        settings, size = self.settings, self.settings.batch_size
        learning = self.steps >= WARM_UP
        if learning:
            self._replay.sample(settings.n_step, self._batch)
        values = self._online_pass.forward().numpy()

        falling = max(1 - progress / settings.exploration_share, 0.0)
        epsilon = settings.final_exploration + (settings.exploration - settings.final_exploration) * falling
        self._act(values[size : size + self.env.num_envs], epsilon)

        if learning:
            next_values = self._target_pass.forward().numpy()
            preferences = values[-size:] if settings.double else next_values
            error = huber_slope(values, preferences, next_values, self._batch, self._slope.numpy())
            if not math.isfinite(error):
                raise Diverged(f"the Q-values diverged after {self.updates} updates")
            self._online_pass.backward(self._slope)
            self._update(settings.learning_rate * (1 - progress if settings.anneal else 1))

    def _act(self, values: np.ndarray, epsilon: float) -> None:
        actions = np.empty(len(values), np.int64)
        epsilon_greedy(values, epsilon, self._rng.random(len(values)), actions)
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        # A timeout is not terminal: the state has no clock, so it says nothing about the state's value.
        discounts = ~terminated * self.settings.discount ** info.get("duration", 1.0)
        self._replay.add(actions, rewards, discounts, self._restarting, observations)
        self._observations[:] = observations
        self.steps += len(actions)
        self._totals += rewards
        self._restarting = terminated | truncated
        for i in self._restarting.nonzero()[0]:
            self.episodes.append((self.steps, float(self._totals[i])))
            self._totals[i] = 0

    def _update(self, learning_rate: float) -> None:
        self.updates += 1
        parameters = self.network.parameters
        # The kernel of torch.optim.Adam(fused=True), whose Python wrapper takes longer than it does.
        torch._fused_adam_(
            [parameters],
            [self._online_pass.gradient],
            [self._moments[0]],
            [self._moments[1]],
            [],
            [torch.full((), self.updates, dtype=torch.float32)],
            lr=learning_rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        self.network.refresh()
        if self.updates % self.settings.target_period == 0:
            self._target.load(parameters)
        if self.updates % AVERAGE_EVERY == 0 and self.settings.averaging < 1:
            # Early on, a mean over the last tenth of the updates forgets the random start.
            share = max(self.settings.averaging, 10 / self.updates) * AVERAGE_EVERY
            self._average.parameters.lerp_(parameters, min(share, 1.0))

    def policy(self) -> Network:
        """Return a copy, in float32, of the network to deploy."""
        averaged = self.settings.averaging < 1 and self.updates >= AVERAGE_EVERY
        policy = Network(self.network.sizes)
        policy.load((self._average if averaged else self.network).parameters)
        return policy

    def counters(self) -> dict[str, Any]:
        """Return, as plain data, the state that is not among `arrays`."""
        rng = self._rng.bit_generator.state
        return {"steps": self.steps, "updates": self.updates, "episodes": self.episodes, "rng": rng}

    def resume(self, counters: dict[str, Any]) -> None:
        """Go on from `counters`. Then fill `arrays`, and call `refresh`."""
        self.steps, self.updates = counters["steps"], counters["updates"]
        self.episodes = [(steps, reward) for steps, reward in counters["episodes"]]
        self._rng.bit_generator.state = counters["rng"]

    def refresh(self) -> None:
        self.network.refresh()
        self._target.refresh()

    def arrays(self) -> dict[str, np.ndarray]:
        """Return views of every array that changes during training."""
        return {
            "network": self.network.parameters.numpy(),
            "target": self._target.parameters.numpy(),
            "average": self._average.parameters.numpy(),
            "moments": self._moments.numpy(),
            "replay": self._replay.rows[:, : self.steps // self.env.num_envs + 1],
            "cursor": self._replay.cursor,
            "observations": self._observations,
            "restarting": self._restarting,
            "totals": self._totals,
        }


@kernel
def _best(values: np.ndarray) -> int:
    best = 0
    for action in range(1, len(values)):
        best = action if values[action] > values[best] else best
    return best


@kernel
def epsilon_greedy(values: np.ndarray, epsilon: float, luck: np.ndarray, actions: np.ndarray) -> None:
    """Choose from `values`, shape (n, actions). `luck` is uniform in [0, 1), and so is luck / epsilon below it."""
    for i in range(len(actions)):
        actions[i] = int(luck[i] / epsilon * values.shape[1]) if luck[i] < epsilon else _best(values[i])


@kernel
def huber_slope(
    values: np.ndarray, preferences: np.ndarray, next_values: np.ndarray, batch: Batch, slope: np.ndarray
) -> float:
    """Write the slope of the mean Huber loss by `values`, and return the summed absolute error.

    target = return + discount * next_values[argmax preferences]
    """
    total = 0.0
    for i in range(len(slope)):
        target = batch.returns[i] + batch.discounts[i] * next_values[i, _best(preferences[i])]
        error = values[i, batch.actions[i]] - target
        for action in range(slope.shape[1]):
            slope[i, action] = 0.0
        slope[i, batch.actions[i]] = min(max(error, -1.0), 1.0) / len(slope)
        total += abs(error)
    return total
