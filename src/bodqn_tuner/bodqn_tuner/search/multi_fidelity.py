"""GP-UCB in which a trial pauses at each rung, and goes on only while it may yet be the best."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from bodqn_tuner.search.gp_ucb import GpUcb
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


class MultiFidelity(GpUcb):
    first_fidelity = RUNGS[0]

    def __init__(self, space: Space, seed: int, initial_trials: int, patience: int, earlier: History = ()) -> None:
        super().__init__(space, seed, initial_trials, patience, earlier)
        self._costs = Surrogate(space, log_costs)

    def promote(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal | None:
        trials, busy = latest(history), {p.trial for p in pending}
        alive = [o for o in trials.values() if math.isfinite(o.value)]
        ending = progress >= LAST_LAP
        if not alive or (len(trials) + len(pending) < self._initial_trials and not ending):
            return None
        mean, deviation = self._surrogate.update(history).predict(self._space.encode([o.point for o in alive]))
        incumbent = max((m for m, o in zip(mean, alive, strict=True) if o.fidelity == 1), default=-math.inf)
        bounds = mean + (0.0 if ending else OPTIMISM) * deviation
        for index in np.argsort(-bounds):
            paused = alive[index]
            if bounds[index] < incumbent:
                break
            if paused.fidelity < 1 and paused.trial not in busy and (ending or _leads(paused, history)):
                return continuation(paused)
        return None

    def _acquisition(
        self, history: History, pending: Sequence[Proposal], progress: float
    ) -> Callable[[np.ndarray], np.ndarray]:
        bound = super()._acquisition(history, pending, progress)
        if len(history) < 2:
            return bound
        costs, thrift = self._costs.update(history), THRIFT * max(1 - progress, 0.0)
        return lambda units: bound(units) - thrift * costs.predict(units)[0]


def _leads(paused: Observation, history: History) -> bool:
    rung = [o.value for o in history if o.fidelity == paused.fidelity]
    return sum(value > paused.value for value in rung) < math.floor(LEADING_SHARE * len(rung))
