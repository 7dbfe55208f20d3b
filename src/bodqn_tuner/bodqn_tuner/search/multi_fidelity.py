"""GP-UCB in which a trial pauses at each rung, and goes on only while it may yet be the best."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from bodqn_tuner.search.gp_ucb import CROWDING, GpUcb, Valuation, is_near
from bodqn_tuner.search.methods import RUNGS, History, Observation, Proposal, continuation, latest
from bodqn_tuner.search.space import Space
from bodqn_tuner.search.surrogate import Surrogate, log_costs

LEADING_SHARE = 1 / 3
"""Only a trial in this share of its rung is promoted."""
OPTIMISM = 1.0
"""Deviations above its mean, at the whole budget, by which it must also reach the best whole trial."""
THRIFT = 0.3
"""At first, e times the cost must promise this much more, in deviations of the scores. At the end, cost is ignored."""
LAST_LAP = 0.85
"""From this progress on, a new trial could not finish, so the rung's share does not bind."""
ALIKE = 0.1
"""A paused trial that is this near to a proposal, on every axis, goes on in its place."""


class MultiFidelity(GpUcb):
    first_fidelity = RUNGS[0]
    last_beta = 1.5
    """A look elsewhere is cheap, and a cluster of short runs would only repeat what the first rung favours."""

    def __init__(self, space: Space, seed: int, initial_trials: int, patience: int, earlier: History = ()) -> None:
        super().__init__(space, seed, initial_trials, patience, earlier)
        self._costs = Surrogate(space, log_costs)
        self._ranked: list[Observation] = []
        self._ranked_at = (0, False)

    def promote(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal | None:
        ending, busy = progress >= LAST_LAP, {p.trial for p in pending}
        if len(latest(history)) + len(pending) < self._initial_trials and not ending:
            return None
        if self._ranked_at != (len(history), ending):
            self._ranked, self._ranked_at = self._worth_promoting(history, ending), (len(history), ending)
        return next((continuation(paused) for paused in self._ranked if paused.trial not in busy), None)

    def propose_many(
        self, history: History, pending: Sequence[Proposal], progress: float, count: int
    ) -> list[Proposal]:
        """Short runs leave the bound at the whole budget much as it was, so they alone would pile up at its peak."""
        busy = {p.trial for p in pending}
        paused = [o for o in latest(history).values() if o.fidelity < 1 and o.value > -math.inf and o.trial not in busy]
        proposals = super().propose_many(history, pending, progress, count)
        gaps = cdist(*(self._space.encode([p.point for p in each]) for each in (proposals, paused)), "chebyshev")
        for index, row in enumerate(gaps):
            alike = [(-paused[i].fidelity, row[i], i) for i in np.flatnonzero(row < ALIKE)]
            if alike and proposals[index].origin == "gp":
                *_, furthest = min(alike)
                proposals[index], gaps[:, furthest] = continuation(paused[furthest]), math.inf
        return proposals

    def _worth_promoting(self, history: History, ending: bool) -> list[Observation]:
        """Return paused trials, the most promising first."""
        alive = [o for o in latest(history).values() if math.isfinite(o.value)]
        bars = {rung: -math.inf if ending else _bar(history, rung) for rung in RUNGS[:-1]}
        rivals = [o for o in alive if o.fidelity == 1 or o.value >= bars[o.fidelity]]
        if all(o.fidelity == 1 for o in rivals):
            return []
        mean, deviation = self._surrogate.update(history).predict(self._space.encode([o.point for o in rivals]))
        incumbent = max((m for m, o in zip(mean, rivals, strict=True) if o.fidelity == 1), default=-math.inf)
        bounds = mean + (0.0 if ending else OPTIMISM) * deviation
        return [rivals[i] for i in np.argsort(-bounds) if bounds[i] >= incumbent and rivals[i].fidelity < 1]

    def _bias(self, history: History, pending: Sequence[Proposal], progress: float) -> Valuation:
        """Whole trials are few. Those beside a good one tell the GP more than repeats of it would."""
        bias = super()._bias(history, pending, progress)
        costs, thrift = self._costs.update(history), THRIFT * max(1 - progress, 0.0)
        whole = self._space.encode([o.point for o in history if o.fidelity == 1])
        return lambda units: bias(units) - thrift * costs.predict(units)[0] - CROWDING * is_near(units, whole)


def _bar(history: History, rung: float) -> float:
    """Return the lowest score that is in a rung's leading share."""
    values = sorted((o.value for o in history if o.fidelity == rung), reverse=True)
    return min(values[: math.floor(LEADING_SHARE * len(values))], default=math.inf)
