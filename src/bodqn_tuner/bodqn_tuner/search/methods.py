"""What a search method is, and the simplest one."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from bodqn_tuner.search.space import Point, Space


class History(NamedTuple):
    points: Sequence[Point]
    values: np.ndarray
    """Higher is better. A failed trial has -inf."""


class Proposal(NamedTuple):
    point: Point
    origin: str


class Method(Protocol):
    """A method keeps no state between calls, so a resumed study needs only its history."""

    def propose(self, history: History, pending: Sequence[Point], progress: float) -> Proposal:
        """Return the next point. `progress` is the share of the search's budget that has been used."""

    def merits(self, history: History) -> np.ndarray:
        """Return a number for each point of the history, by which the likely best come first when descending."""

    def converged(self, history: History) -> bool: ...


class RandomSearch:
    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._seed = space, seed

    def propose(self, history: History, pending: Sequence[Point], progress: float) -> Proposal:
        rng, taken = np.random.default_rng(self._seed), [*history.points, *pending]
        for _ in range(len(taken) + 1):
            if (point := self._space.decode(rng.random(len(self._space)))) not in taken:
                break
        return Proposal(point, "random")

    def merits(self, history: History) -> np.ndarray:
        return history.values

    def converged(self, history: History) -> bool:
        return False
