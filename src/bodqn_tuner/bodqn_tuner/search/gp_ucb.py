"""Bayesian optimisation with a Gaussian process and the upper confidence bound."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.distance import cdist

from bodqn_tuner.search.methods import History, Method, Proposal, points_taken
from bodqn_tuner.search.space import Point, Space
from bodqn_tuner.search.surrogate import Surrogate

DOME = 1.5
EARLIER_WORTH = 10
"""An earlier study's mean is added to the bound. It fades, and counts as much as the new one after this many trials."""
CANDIDATES = 256
REFINEMENTS = (0.2, 0.08, 0.03)
"""Deviations, in the unit cube, of the rounds of candidates drawn about the best ones so far."""
NEAR, CROWDING = 0.05, 100.0
"""A candidate that is this near to a running trial, on every axis, loses this much of its bound."""

Valuation = Callable[[np.ndarray], np.ndarray]


class GpUcb(Method):
    first_beta, last_beta = 4.0, 0.25
    """UCB = mean + sqrt(beta) * deviation, and beta falls geometrically over the search."""

    def __init__(self, space: Space, seed: int, initial_trials: int, patience: int, earlier: History = ()) -> None:
        self._space, self._seed, self._earlier = space, seed, earlier
        self._initial_trials, self._patience = initial_trials, patience
        self._surrogate = Surrogate(space, dome=DOME)
        self._prior = Surrogate(space).update(earlier) if len(earlier) > 1 else None

    def propose(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal | None:
        return next(iter(self.propose_many(history, pending, progress, 1)), None)

    def propose_many(
        self, history: History, pending: Sequence[Proposal], progress: float, count: int
    ) -> list[Proposal]:
        taken = points_taken(history, pending)
        informed = sum(math.isfinite(o.value) for o in history) >= 2
        initial = self._design(taken, min(self._initial_trials - len(taken), count) if informed else count)
        if len(initial) == count or self._has_converged(history):
            return initial
        pending, count = [*pending, *initial], count - len(initial)
        running = self._space.encode([p.point for p in pending])
        model = self._surrogate.update(history).expecting(running, [p.fidelity for p in pending])
        weight = math.sqrt(self.first_beta * (self.last_beta / self.first_beta) ** min(progress, 1.0))
        bias = self._bias(history, pending, progress)

        def bound(units: np.ndarray) -> np.ndarray:
            return np.dot((1.0, weight), model.predict(units)) + bias(units) - CROWDING * is_near(units, running)

        rng = np.random.default_rng([self._seed, len(history), len(pending)])
        units, bounds = self._climb(bound, history, rng, max(CANDIDATES, count))
        chosen = _spread(units, bounds, model, weight, count) if count > 1 else [bounds.argmax()]
        return initial + [Proposal(self._space.decode(unit), "gp", self.first_fidelity) for unit in units[chosen]]

    def _design(self, taken: list[Point], count: int) -> list[Proposal]:
        """Return the next points of a Sobol sequence. Those that have been taken come last."""
        if count <= 0:
            return []
        sobol = torch.quasirandom.SobolEngine(len(self._space), scramble=True, seed=self._seed)
        design = [self._space.decode(unit) for unit in sobol.draw(len(taken) + count).double().numpy()]
        known = {frozenset(point.items()) for point in taken}
        points = [point for point in design if frozenset(point.items()) not in known] + design[::-1]
        return [Proposal(point, "initial", self.first_fidelity) for point in points[:count]]

    def _bias(self, history: History, pending: Sequence[Proposal], progress: float) -> Valuation:
        """Return what is added to the bound."""
        prior, trust = self._prior, EARLIER_WORTH / len(points_taken(history, pending))
        return lambda units: trust * prior.predict(units)[0] if prior else np.zeros(len(units))

    def _has_converged(self, history: History) -> bool:
        """Return whether the last `patience` whole trials after the initial ones brought no new best."""
        values = [o.value for o in history if o.fidelity == 1]
        newest = len(values) - self._patience
        return newest >= self._initial_trials and max(values[newest:]) <= max(values[:newest])

    def _climb(self, bound: Valuation, history: History, rng: Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return candidates and their bounds, from rounds of `size` that close in on the best.

        Every candidate is rounded first: a gradient knows nothing of integers.
        """
        leaders = [o for each in (self._earlier, history) for o in sorted(each, key=lambda o: -o.value)[:32]]
        fresh = np.vstack([rng.random((size, len(self._space))), self._space.encode([o.point for o in leaders])])
        units, bounds = fresh[:0], np.zeros(0)
        for deviation in (*REFINEMENTS, 0.0):
            fresh = self._space.snap(fresh)
            units, bounds = np.vstack([units, fresh]), np.append(bounds, bound(fresh))
            moves = rng.normal(0, deviation, (size, len(self._space)))
            fresh = (np.resize(units[np.argsort(-bounds)[: size // 32]], moves.shape) + moves).clip(0, 1)
        return units, bounds


def is_near(units: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (cdist(units, others, "chebyshev") < NEAR).any(1)


def _spread(units: np.ndarray, bounds: np.ndarray, model: Surrogate, weight: float, count: int) -> list[int]:
    """Choose greedily, and after each choice shrink the deviations as its score would (GP-BUCB, Desautels et al.)."""
    # Each round's best, since the last round's would all lie together.
    most = min(max(CANDIDATES, 3 * count), len(units)) // (len(REFINEMENTS) + 1)
    rounds = np.array_split(np.arange(len(units)), len(REFINEMENTS) + 1)
    pool = np.concatenate([each[np.argsort(-bounds[each])[:most]] for each in rounds])
    covariance, noise = model.covariance(units[pool])
    variances, factors, chosen = covariance.diagonal().clip(0), np.zeros((count, len(pool))), []
    means = bounds[pool] - weight * np.sqrt(variances)
    for k in range(count):
        chosen.append(best := (means + weight * np.sqrt(variances)).argmax())
        factors[k] = (covariance[best] - factors[:k, best] @ factors[:k]) / math.sqrt(variances[best] + noise)
        variances = (variances - factors[k] ** 2).clip(0)
        means -= CROWDING * is_near(units[pool], units[pool[best], None])
    return pool[chosen].tolist()
