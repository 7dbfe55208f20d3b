"""Settings of a study that do not depend on what is being tuned."""

from typing import Literal

from pydantic import Field, field_validator

from bodqn_tuner.schema import Settings
from bodqn_tuner.study.trial import Budget


class StudySettings(Settings):
    method: Literal["bo", "random"] = "bo"
    seed: int = Field(0, ge=0, lt=2**32)
    minutes: float = Field(10.0, gt=0, le=10**6)
    """For everything: the search, choosing the winner, training it and testing it."""
    stages_end: tuple[float, float, float] = (0.42, 0.54, 0.89)
    """The shares of the minutes by which the search, the confirmation and the training end. The rest is for tests."""
    trials: int = Field(50, ge=1, le=10_000)
    initial_trials: int = Field(8, ge=2)
    try_defaults: bool = True
    """Make the learner's default settings the first of the initial trials."""
    patience: int = Field(25, ge=1)
    """The search has converged when this many of the GP's trials in a row bring no new best."""
    objective: Literal["validation", "training_reward"] = "validation"
    trial: Budget = Budget(steps=800_000, seconds=8)
    """Most trials reach these steps. If time were the limit, a network too small to get far would win on speed."""
    finalists: int = Field(3, ge=1, le=100)
    confirmations: int = Field(2, ge=1, le=100)
    """New seeds for each finalist."""
    final: Budget | None = None
    """Left out, the winner trains for the time that is left, and for no more steps than the search took."""
    test_episodes: int = Field(250, ge=1, le=100_000)
    """For each task."""

    @field_validator("stages_end")
    @classmethod
    def _in_order(cls, ends: tuple[float, float, float]) -> tuple[float, float, float]:
        if not 0 < ends[0] < ends[1] < ends[2] <= 1:
            raise ValueError("should be three rising shares, above 0 and up to 1")
        return ends
