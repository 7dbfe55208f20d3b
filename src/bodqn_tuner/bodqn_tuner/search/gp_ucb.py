"""Bayesian optimisation with a Gaussian process and the upper confidence bound."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch

from bodqn_tuner.search.methods import History, Method, Proposal, points_taken
from bodqn_tuner.search.space import Space
from bodqn_tuner.search.surrogate import Surrogate

FIRST_BETA, LAST_BETA = 4.0, 0.25
"""UCB = mean + sqrt(beta) * deviation, and beta falls geometrically over the search."""
DOME = 1.5
EARLIER_WORTH = 10
"""An earlier study's mean is added to the bound. It fades, and counts as much as the new one after this many trials."""
CANDIDATES = 256
REFINEMENTS = (0.2, 0.08, 0.03)
"""Deviations, in the unit cube, of the rounds of candidates drawn about the best ones so far."""


class GpUcb(Method):
    def __init__(self, space: Space, seed: int, initial_trials: int, patience: int, earlier: History = ()) -> None:
        self._space, self._seed, self._earlier = space, seed, earlier
        self._initial_trials, self._patience = initial_trials, patience
        self._surrogate = Surrogate(space, dome=DOME)
        self._prior = Surrogate(space).update(earlier) if len(earlier) > 1 else None

    def propose(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal | None:
        taken = points_taken(history, pending)
        if len(taken) < self._initial_trials or sum(math.isfinite(o.value) for o in history) < 2:
            sobol = torch.quasirandom.SobolEngine(len(self._space), scramble=True, seed=self._seed)
            design = [self._space.decode(unit) for unit in sobol.draw(len(taken) + 1).double().numpy()]
            return Proposal(next((p for p in design if p not in taken), design[-1]), "initial", self.first_fidelity)
        if self._has_converged(history):
            return None
        unit = self._maximise(self._acquisition(history, pending, progress), history, pending)
        return Proposal(self._space.decode(unit), "gp", self.first_fidelity)

    def _acquisition(
        self, history: History, pending: Sequence[Proposal], progress: float
    ) -> Callable[[np.ndarray], np.ndarray]:
        running = self._space.encode([p.point for p in pending])
        predict = self._surrogate.update(history).expecting(running, [p.fidelity for p in pending])
        weight = math.sqrt(FIRST_BETA * (LAST_BETA / FIRST_BETA) ** min(progress, 1.0))
        prior, trust = self._prior, EARLIER_WORTH / len(points_taken(history, pending))
        return lambda units: np.dot((1.0, weight), predict(units)) + (trust * prior.predict(units)[0] if prior else 0.0)

    def _has_converged(self, history: History) -> bool:
        """Return whether the last `patience` whole trials after the initial ones brought no new best."""
        values = [o.value for o in history if o.fidelity == 1]
        newest = len(values) - self._patience
        return newest >= self._initial_trials and max(values[newest:]) <= max(values[:newest])

    def _maximise(
        self, acquisition: Callable[[np.ndarray], np.ndarray], history: History, pending: Sequence[Proposal]
    ) -> np.ndarray:
        """Search by sampling, with every candidate rounded first: a gradient knows nothing of integers."""
        rng = np.random.default_rng([self._seed, len(history), len(pending)])
        running = self._space.encode([p.point for p in pending])
        leaders = [o for each in (self._earlier, history) for o in sorted(each, key=lambda o: -o.value)[:32]]
        candidates = np.vstack(
            [rng.random((CANDIDATES, len(self._space))), self._space.encode([o.point for o in leaders])]
        )
        for deviation in (*REFINEMENTS, 0.0):
            candidates = self._space.snap(candidates)
            values = acquisition(candidates)
            values[(np.abs(candidates[:, None] - running).max(-1) < 0.05).any(-1)] = -np.inf
            best = candidates[np.argsort(-values)[:8]]
            moves = rng.normal(0, deviation, (CANDIDATES, len(self._space)))
            candidates = np.vstack([best, (np.resize(best, moves.shape) + moves).clip(0, 1)])
        return best[0]
