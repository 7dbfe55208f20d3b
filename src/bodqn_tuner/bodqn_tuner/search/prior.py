"""What the GP believes before it has seen a trial. Inputs are the unit cube, and last the shortfall in budget."""

import math
from typing import Any

import torch
from gpytorch.constraints import GreaterThan, Interval
from gpytorch.kernels import Kernel
from gpytorch.likelihoods import GaussianLikelihood
from gpytorch.means import Mean
from gpytorch.priors import LogNormalPrior, NormalPrior
from torch import Tensor

JOINT, SEPARATE, HASTE, LUCK = VARIANCES = (0.3, 0.8, 0.8, 0.15)
"""Where the fit of the kernel's parts starts."""
TREND = 4.0
SEPARATE_LENGTH = 0.4


class MainEffects(Kernel):
    """k = JOINT * rbf(all inputs) + SEPARATE * main + s s' * (HASTE * main + LUCK * same) + TREND * (1 + s s').

    Most of a score is a sum of what each setting does alone: main is the mean of rbf(one setting). A few dozen trials
    reveal that even in eight dimensions. With a shortfall s, a score also favours what learns fast, and is noisier.
    """

    has_lengthscale = True

    def __init__(self, inputs: int) -> None:
        prior = _log_normal(0.6, 1.0)
        super().__init__(ard_num_dims=inputs, lengthscale_prior=prior, lengthscale_constraint=_above(0.025, prior))
        self.register_parameter("log_scales", torch.nn.Parameter(torch.zeros(len(VARIANCES))))
        self.register_constraint("log_scales", Interval(-4.0, 4.0, transform=None))
        self.register_prior("scales_prior", NormalPrior(0.0, 1.0), "log_scales")

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        one, other = (x1, x2) if diag else (x1.unsqueeze(-2), x2.unsqueeze(-3))
        squares = (one - other).square()
        joint = torch.exp(-0.5 * squares @ self.lengthscale[0] ** -2)
        separate = torch.exp(squares[..., :-1] * (-0.5 / SEPARATE_LENGTH**2)).mean(-1)
        scales, short = self.log_scales.exp(), one[..., -1] * other[..., -1]
        early = HASTE * scales[2] * separate + LUCK * scales[3] * ~squares.any(-1) + TREND
        return JOINT * scales[0] * joint + SEPARATE * scales[1] * separate + TREND + short * early


class Dome(Mean):
    """Falls by `depth` times the squared distance from the middle: people choose ranges about what they think works."""

    def __init__(self, depth: float) -> None:
        super().__init__()
        self._depth = depth

    def forward(self, x: Tensor) -> Tensor:
        return -self._depth * (x[..., :-1] - 0.5).square().sum(-1)


def noisy() -> GaussianLikelihood:
    """Two seeds of one setting differ by about a quarter of the scores' spread."""
    prior = _log_normal(0.08, 1.5)
    return GaussianLikelihood(noise_prior=prior, noise_constraint=_above(1e-4, prior))


def _log_normal(mode: float, deviation: float) -> LogNormalPrior:
    return LogNormalPrior(math.log(mode) + deviation**2, deviation)


def _above(least: float, prior: LogNormalPrior) -> GreaterThan:
    return GreaterThan(least, transform=None, initial_value=prior.mode)
