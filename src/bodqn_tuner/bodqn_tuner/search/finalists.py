"""Which trials are likely the best. Every method's are chosen in this way."""

import math

import numpy as np

from bodqn_tuner.search.methods import History, Observation, latest
from bodqn_tuner.search.space import Space
from bodqn_tuner.search.surrogate import Surrogate

SPACING = 0.2
"""Finalists differ by this share of some range. A search ends in a cluster, and its members would tell the same."""


def finalists(history: History, space: Space, count: int) -> list[Observation]:
    """Rank by how far a trial got, and then by the posterior mean, in which luck is pulled back to its neighbours."""
    trials = [o for o in latest(history).values() if math.isfinite(o.value)]
    if len(trials) < 2:
        return trials
    places = space.encode([o.point for o in trials])
    means = Surrogate(space).update(history).predict(places)[0]
    ranked = sorted(range(len(trials)), key=lambda index: (-trials[index].fidelity, -means[index]))
    chosen = ranked[:1]
    for index in ranked:
        if len(chosen) < count and np.abs(places[chosen] - places[index]).max(1).min() >= SPACING:
            chosen.append(index)
    return [trials[index] for index in chosen]
