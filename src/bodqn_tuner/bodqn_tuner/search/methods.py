"""What a search method is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from bodqn_tuner.search.space import Point

RUNGS = (1 / 9, 1 / 3, 1.0)
"""The shares of its budget at which a trial pauses, under a method that stops weak ones early."""


class Observation(NamedTuple):
    trial: int
    point: Point
    value: float
    """Higher is better. A failed trial has -inf."""
    fidelity: float = 1.0
    """The share of its budget that the trial had used."""
    cost: float = 1.0
    """Its seconds so far."""


History = Sequence[Observation]
"""In the order in which they were made."""


class Proposal(NamedTuple):
    point: Point
    origin: str
    fidelity: float = 1.0
    trial: int | None = None
    """None until a new trial is given its number."""


class Method(ABC):
    """All that a method knows comes from the history, so a resumed study needs nothing else.

    `progress` is the share of the search's budget that has been used.
    """

    first_fidelity = 1.0

    @abstractmethod
    def propose(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal | None:
        """Return a new trial, or None if there is none to try until more is known."""

    def propose_many(
        self, history: History, pending: Sequence[Proposal], progress: float, count: int
    ) -> list[Proposal]:
        """Return up to `count` trials, new or paused, for workers that are free at the same time."""
        proposals: list[Proposal] = []
        while len(proposals) < count and (proposal := self.propose(history, [*pending, *proposals], progress)):
            proposals.append(proposal)
        return proposals

    def promote(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal | None:
        """Return a paused trial that should go on. This is asked first."""
        return None


def latest(history: History) -> dict[int, Observation]:
    """Return each trial's last observation."""
    return {observation.trial: observation for observation in history}


def points_taken(history: History, pending: Sequence[Proposal]) -> list[Point]:
    """Return the point of each trial that has been started."""
    known = latest(history)
    return [o.point for o in known.values()] + [p.point for p in pending if p.trial not in known]


def continuation(paused: Observation) -> Proposal:
    return Proposal(paused.point, "promoted", RUNGS[RUNGS.index(paused.fidelity) + 1], paused.trial)
