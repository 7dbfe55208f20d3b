"""Bayesian optimisation with a Gaussian process and the upper confidence bound."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from botorch.acquisition import UpperConfidenceBound
from botorch.models import SingleTaskGP
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.mlls import ExactMarginalLogLikelihood
from scipy.stats import norm, rankdata

from bodqn_tuner.search.methods import History, Proposal
from bodqn_tuner.search.space import Point, Space

FIRST_BETA, LAST_BETA = 4.0, 0.25
"""UCB = mean + sqrt(beta) * deviation, and beta falls geometrically over the search."""
CANDIDATES = 512
REFINEMENTS = (0.2, 0.08, 0.03)
"""Deviations, in the unit cube, of the rounds of candidates drawn about the best ones so far."""


class GpUcb:
    def __init__(self, space: Space, seed: int, initial_trials: int, patience: int) -> None:
        self._space, self._seed = space, seed
        self._initial_trials, self._patience = initial_trials, patience

    def propose(self, history: History, pending: Sequence[Point], progress: float) -> Proposal:
        taken = [*history.points, *pending]
        if len(taken) < self._initial_trials or np.isfinite(history.values).sum() < 2:
            sobol = torch.quasirandom.SobolEngine(len(self._space), scramble=True, seed=self._seed)
            design = [self._space.decode(unit) for unit in sobol.draw(len(taken) + 1).double().numpy()]
            return Proposal(next((point for point in design if point not in taken), design[-1]), "initial")
        model = self._fit(history)
        if pending:
            # Believing the mean at the pending points takes away their uncertainty, and so their appeal.
            inputs = torch.from_numpy(self._space.encode(pending))
            model = model.condition_on_observations(inputs, model.posterior(inputs).mean.detach())
        bound = UpperConfidenceBound(model, beta=FIRST_BETA * (LAST_BETA / FIRST_BETA) ** min(progress, 1.0))
        return Proposal(self._space.decode(self._maximise(bound, history, pending)), "gp")

    def merits(self, history: History) -> np.ndarray:
        """Return the posterior mean, in which a lucky trial is pulled back towards its neighbours."""
        if len(history.points) < 2:
            return history.values
        inputs = torch.from_numpy(self._space.encode(history.points))
        means = self._fit(history).posterior(inputs).mean.detach().numpy()[:, 0]
        return np.where(np.isfinite(history.values), means, -np.inf)

    def converged(self, history: History) -> bool:
        """Return whether the last `patience` trials after the initial ones brought no new best."""
        newest = len(history.values) - self._patience
        return newest >= self._initial_trials and history.values[newest:].max() <= history.values[:newest].max()

    def _fit(self, history: History) -> SingleTaskGP:
        # The GP sees ranks as normal quantiles. Raw scores would spend it on the cliff between
        # failing and learning, when the choice is among those that learn.
        quantiles = norm.ppf((rankdata(history.values) - 0.5) / len(history.values))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about equal scores, or an early end of the fit; both are usable
            inputs, outputs = (torch.from_numpy(self._space.encode(history.points)), torch.from_numpy(quantiles))
            model = SingleTaskGP(inputs, outputs[:, None], outcome_transform=None)
            likelihood = ExactMarginalLogLikelihood(model.likelihood, model)
            fit_gpytorch_mll_scipy(likelihood, options={"maxiter": 50, "ftol": 1e-5})
        return model.eval()

    def _maximise(self, bound: UpperConfidenceBound, history: History, pending: Sequence[Point]) -> np.ndarray:
        """Search by sampling, with every candidate rounded first: a gradient knows nothing of integers."""
        rng = np.random.default_rng([self._seed, len(history.points), len(pending)])
        running = self._space.encode(pending)
        candidates = np.vstack([rng.random((CANDIDATES, len(self._space))), self._space.encode(history.points)])
        for deviation in (*REFINEMENTS, 0.0):
            candidates = self._space.snap(candidates)
            with torch.no_grad():
                values = bound(torch.from_numpy(candidates)[:, None]).numpy()
            values[(np.abs(candidates[:, None] - running).max(-1) < 0.05).any(-1)] = -np.inf
            best = candidates[np.argsort(-values)[:8]]
            moves = rng.normal(0, deviation, (CANDIDATES, len(self._space)))
            candidates = np.vstack([best, (np.resize(best, moves.shape) + moves).clip(0, 1)])
        return best[0]
