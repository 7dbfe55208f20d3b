"""What a trial needs of the thing that is being learned."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv

Act = Callable[[Any], Any]
"""From a batch of observations to their actions."""
Scores = dict[str, float]

VALIDATE_AT = (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 1.0)


class Task(ABC):
    env: VectorEnv
    """For training."""
    headline = "validation"
    """The score whose curve is kept."""
    validate_at: tuple[float, ...] = VALIDATE_AT
    """Shares of the budget at which a trial that is run for its policy is validated."""

    @abstractmethod
    def validate(self, act: Act, share: float) -> tuple[Scores, np.ndarray]:
        """Return the scores in about a share of the validation episodes, and each episode's own."""

    @abstractmethod
    def test(self, act: Act, episodes: int) -> Scores:
        """Return the same scores, by the same names, in test episodes."""

    @abstractmethod
    def export(self, network: torch.nn.Sequential, training: dict[str, Any]) -> bytes:
        """Return a policy file, which tells how it was trained."""

    def arrays(self) -> dict[str, np.ndarray]:
        """Return views of the environment's whole state, if it can be stored."""
        return {}

    def view(self) -> dict[str, list[float]] | None:
        return None
