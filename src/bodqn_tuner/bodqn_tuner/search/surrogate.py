"""A Gaussian process over the settings and the training budget."""

import copy
import math
import warnings
from collections.abc import Callable, Sequence

import numpy as np
import torch
from botorch.models import SingleTaskGP
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.mlls import ExactMarginalLogLikelihood
from scipy.stats import yeojohnson, yeojohnson_normmax

from bodqn_tuner.search import prior
from bodqn_tuner.search.methods import RUNGS, History
from bodqn_tuner.search.space import Space

REFIT_GROWTH = 1.2
"""The kernel's parameters are fitted again when the history has grown by this factor."""
MOST_FITTED, MOST_CONDITIONED = 150, 400
"""Observations, beyond which the best half and an even sample of the rest are used. This bounds the time."""
RUNG_SPREAD, FEWEST_IN_RUNG = 0.7, 4

Target = Callable[[History], np.ndarray]


def scores(history: History) -> np.ndarray:
    """Return the standardised scores. A failed trial counts as the worst of the others."""
    values = np.array([o.value for o in history])
    return _standardised(values.clip(min(values[np.isfinite(values)], default=0.0)))


def warped(history: History) -> np.ndarray:
    """Return the scores, made as nearly normal as a Yeo-Johnson power can.

    Raw scores would spend the GP on the cliff between failing and learning, when the choice is among those that learn.
    Each rung gets the same spread, or the wild scores of the first would drown the differences between whole trials.
    """
    values, fidelities = scores(history), np.array([o.fidelity for o in history])
    if values.any():
        values = _standardised(yeojohnson(values, np.clip(yeojohnson_normmax(values), -2, 6)))
    for rung in np.unique(fidelities) if np.ptp(fidelities) else ():
        if len(own := values[fidelities == rung]) >= FEWEST_IN_RUNG:
            values[fidelities == rung] = own.mean() + RUNG_SPREAD * _standardised(own)
    return values


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std() if np.ptp(values) else np.zeros_like(values)


def log_costs(history: History) -> np.ndarray:
    """Return the logarithm of the seconds for each share of the budget, less its mean."""
    logarithms = np.log([max(o.cost, 1e-3) / o.fidelity for o in history])
    return logarithms - logarithms.mean()


class Surrogate:
    """Its inputs are the unit cube, and how far short of the whole budget a trial is."""

    def __init__(self, space: Space, target: Target = warped, dome: float = 0.0) -> None:
        self._space, self._target, self._dome = space, target, dome
        self._known = self._fitted_at = 0
        self._state: dict[str, torch.Tensor] = {}

    def update(self, history: History) -> "Surrogate":
        """Take in a history that has only grown since the last call."""
        if len(history) != self._known:
            self._known, outputs = len(history), self._target(history)
            inputs = self._inputs(self._space.encode([o.point for o in history]), [o.fidelity for o in history])
            if self._known >= REFIT_GROWTH * self._fitted_at:
                self._fit(self._build(inputs, outputs, MOST_FITTED))
            self._model = self._build(inputs, outputs, MOST_CONDITIONED).eval()
        return self

    def predict(self, units: np.ndarray, fidelity: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the deviation at rows of the unit cube."""
        return _moments(self._model, self._inputs(units, fidelity))

    def covariance(self, units: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the covariance of the means at the whole budget, and the variance of a score's noise."""
        with torch.no_grad():
            posterior = self._model.posterior(self._inputs(units, 1.0))
            return posterior.distribution.covariance_matrix.numpy(), float(self._model.likelihood.noise)

    def expecting(self, units: np.ndarray, fidelities: Sequence[float]) -> "Surrogate":
        """Return a copy in which running trials have scored their mean, which takes away their uncertainty."""
        if not len(units):
            return self
        inputs, expectant = self._inputs(units, fidelities), copy.copy(self)
        outputs = np.append(self._model.train_targets, _moments(self._model, inputs)[0])
        expectant._model = self._build(torch.cat([self._model.train_inputs[0], inputs]), outputs, len(outputs)).eval()
        return expectant

    def _inputs(self, units: np.ndarray, fidelity: float | Sequence[float]) -> torch.Tensor:
        shortfall = np.broadcast_to(np.log(fidelity) / math.log(RUNGS[0]), len(units))
        return torch.from_numpy(np.column_stack([units, shortfall]))

    def _build(self, inputs: torch.Tensor, outputs: np.ndarray, most: int) -> SingleTaskGP:
        if len(outputs) > most:
            order = np.argsort(-outputs, kind="stable")
            chosen = order[np.r_[: most // 2, np.linspace(most // 2, len(order) - 1, most - most // 2).astype(int)]]
            inputs, outputs = inputs[chosen], outputs[chosen]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about equal scores, which are usable
            model = SingleTaskGP(
                inputs,
                torch.from_numpy(outputs)[:, None],
                likelihood=prior.noisy(),
                covar_module=prior.MainEffects(inputs.shape[1]),
                mean_module=prior.Dome(self._dome),
                outcome_transform=None,
            )
        if self._state:
            model.load_state_dict(self._state)
        return model

    def _fit(self, model: SingleTaskGP) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about an early end of the fit, which is usable
            options = {"maxfun": 20 if self._state else 40, "ftol": 1e-4}
            fit_gpytorch_mll_scipy(ExactMarginalLogLikelihood(model.likelihood, model), options=options)
        self._state, self._fitted_at = model.state_dict(), self._known


def _moments(model: SingleTaskGP, inputs: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    with torch.no_grad():
        posterior = model.posterior(inputs)
        return posterior.mean.numpy()[:, 0], posterior.variance.sqrt().numpy()[:, 0]
