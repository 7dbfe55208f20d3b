"""Experience replay, with n-step returns worked out when a batch is drawn."""

from typing import NamedTuple

import numpy as np

from bodqn_nav.jit import Record, kernel
from bodqn_tuner.sim.rng import uniform

# A row is an observation, then these. STEPPED is zero where no action followed the observation: at the end of
# an episode, and at the newest row. So the row after a stepped one always holds its next observation.
ACTION, REWARD, DISCOUNT, STEPPED = range(-4, 0)


class Batch(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    returns: np.ndarray
    discounts: np.ndarray
    """What the value of the next observation is multiplied by: zero after a terminal state."""
    next_observations: np.ndarray


def ring_length(capacity: int, environments: int) -> int:
    return max(capacity // environments, 3) + 1


class Replay:
    """A ring of rows for each environment of a vector whose episodes restart on the step after they end."""

    def __init__(self, capacity: int, environments: int, observation_size: int, draws: np.ndarray) -> None:
        """`draws` has a random stream for each row of a batch."""
        self.rows = np.zeros((environments, ring_length(capacity, environments), observation_size + 4), np.float32)
        self.steps, self.draws = np.zeros(1, np.int64), draws

    def begin(self, observations: np.ndarray) -> None:
        self.rows[:, 0, :ACTION] = observations

    def add(
        self,
        actions: np.ndarray,
        rewards: np.ndarray,
        discounts: np.ndarray,
        restarted: np.ndarray,
        next_observations: np.ndarray,
    ) -> None:
        _add(self.rows, self.steps, actions, rewards, discounts, restarted, next_observations)

    def interrupt(self, observations: np.ndarray) -> None:
        """Go on from other observations, to which no step has led."""
        nothing = np.zeros(len(observations))
        self.add(nothing.astype(np.int64), nothing, nothing, np.ones(len(observations), bool), observations)

    def filled(self) -> np.ndarray:
        return self.rows[:, : self.steps[0] + 1]

    def sample(self, n_step: int, batch: Batch) -> None:
        """Fill `batch` with transitions drawn uniformly. Returns are cut short at the end of an episode."""
        _sample(self.rows, self.steps, self.draws, n_step, batch)


@kernel
def _add(
    rows: np.ndarray,
    steps: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    discounts: np.ndarray,
    restarted: np.ndarray,
    next_observations: np.ndarray,
) -> None:
    for i in range(len(rows)):
        add_one(rows[i], steps[0], actions[i], rewards[i], discounts[i], restarted[i], next_observations[i])
    steps[0] += 1


@kernel
def add_one(
    ring: np.ndarray, steps: int, action: int, reward: float, discount: float, restarted: bool, observation: np.ndarray
) -> None:
    row, following = ring[steps % len(ring)], ring[(steps + 1) % len(ring)]
    row[ACTION], row[REWARD], row[DISCOUNT], row[STEPPED] = action, reward, discount, not restarted
    _copy(observation, following[:ACTION])
    following[STEPPED] = 0


@kernel
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for i in range(len(destination)):
        destination[i] = source[i]


@kernel
def _sample(rows: np.ndarray, steps: np.ndarray, draws: np.ndarray, n_step: int, batch: Batch) -> None:
    for i in range(len(batch.actions)):
        drawn = sample_one(rows, steps[0], draws[i], n_step, batch.observations[i], batch.next_observations[i])
        batch.actions[i], batch.returns[i], batch.discounts[i] = drawn


@kernel
def sample_one(
    rows: np.ndarray, steps: int, stream: Record, n_step: int, observation: np.ndarray, following: np.ndarray
) -> tuple[float, float, float]:
    """Write a transition's two observations, and return its action, return and discount."""
    length = rows.shape[1]
    while True:
        ring, index = int(uniform(stream, 0.0, len(rows))), int(uniform(stream, 0.0, min(steps, length)))
        if rows[ring, index, STEPPED]:
            break
    _copy(rows[ring, index], observation)
    action, total, discount = float(rows[ring, index, ACTION]), 0.0, 1.0
    for _ in range(n_step):
        row = rows[ring, index]
        if not row[STEPPED]:
            break
        total += discount * row[REWARD]
        discount *= row[DISCOUNT]
        index = index + 1 if index + 1 < length else 0
    _copy(rows[ring, index], following)
    return action, total, discount
