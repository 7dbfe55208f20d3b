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


class Replay:
    """A ring of rows for each environment of a vector whose episodes restart on the step after they end."""

    def __init__(self, capacity: int, environments: int, observation_size: int, seed: int) -> None:
        self.rows = np.zeros((environments, max(capacity // environments, 3) + 1, observation_size + 4), np.float32)
        self.cursor = np.zeros(1, [("steps", "i8"), ("rng", "u8")])
        self.cursor["rng"] = seed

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
        _add(self.rows, self.cursor, actions, rewards, discounts, restarted, next_observations)

    def interrupt(self, observations: np.ndarray) -> None:
        """Go on from other observations, to which no step has led."""
        nothing = np.zeros(len(observations))
        self.add(nothing.astype(np.int64), nothing, nothing, np.ones(len(observations), bool), observations)

    def filled(self) -> np.ndarray:
        return self.rows[:, : self.cursor["steps"][0] + 1]

    def sample(self, n_step: int, batch: Batch) -> None:
        """Fill `batch` with transitions drawn uniformly. Returns are cut short at the end of an episode."""
        _sample(self.rows, self.cursor, n_step, batch)


@kernel
def _add(
    rows: np.ndarray,
    cursor: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    discounts: np.ndarray,
    restarted: np.ndarray,
    next_observations: np.ndarray,
) -> None:
    now, following = cursor[0].steps % rows.shape[1], (cursor[0].steps + 1) % rows.shape[1]
    for i in range(len(rows)):
        row = rows[i, now]
        row[ACTION], row[REWARD], row[DISCOUNT] = actions[i], rewards[i], discounts[i]
        row[STEPPED] = not restarted[i]
        _copy(next_observations[i], rows[i, following, :ACTION])
        rows[i, following, STEPPED] = 0
    cursor[0].steps += 1


@kernel
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    for i in range(len(destination)):
        destination[i] = source[i]


@kernel
def _sample(rows: np.ndarray, cursor: np.ndarray, n_step: int, batch: Batch) -> None:
    length = rows.shape[1]
    for i in range(len(batch.actions)):
        ring, index = _draw(rows, cursor[0])
        _copy(rows[ring, index], batch.observations[i])
        batch.actions[i] = rows[ring, index, ACTION]
        total, discount = 0.0, 1.0
        for _ in range(n_step):
            row = rows[ring, index]
            if not row[STEPPED]:
                break
            total += discount * row[REWARD]
            discount *= row[DISCOUNT]
            index = index + 1 if index + 1 < length else 0
        batch.returns[i], batch.discounts[i] = total, discount
        _copy(rows[ring, index], batch.next_observations[i])


@kernel
def _draw(rows: np.ndarray, cursor: Record) -> tuple[int, int]:
    while True:
        ring = int(uniform(cursor, 0.0, len(rows)))
        index = int(uniform(cursor, 0.0, min(cursor.steps, rows.shape[1])))
        if rows[ring, index, STEPPED]:
            return ring, index
