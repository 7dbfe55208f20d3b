"""Sweep each setting in turn, with the others at their best so far."""

from collections.abc import Sequence

from bodqn_tuner.search.methods import History, Method, Proposal
from bodqn_tuner.search.space import Point, Space

LEVELS = 5
SWEEP = "sweep of "


class OneAtATime(Method):
    def __init__(self, space: Space, start: Point) -> None:
        self._space, self._start = space, start

    def propose(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal | None:
        best, running = self._start, [p.point for p in pending]
        for name in self._space.ranges:
            sweep = [best | {name: level} for level in (best[name], *self._space.levels(name, LEVELS))]
            values = [next((o.value for o in history if o.point == point), None) for point in sweep]
            if missing := [point for point, value in zip(sweep, values, strict=True) if value is None]:
                return next((Proposal(point, SWEEP + name) for point in missing if point not in running), None)
            best = sweep[max(range(len(sweep)), key=lambda index: values[index] or 0.0)]
        return None
