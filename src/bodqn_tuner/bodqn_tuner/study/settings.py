"""Settings of a study that do not depend on what is being tuned."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator, model_validator

from bodqn_tuner.schema import Settings
from bodqn_tuner.study.trial import Budget

USUAL_TRIALS, USUAL_PATIENCE, MOST_TRIALS = 50, 25, 10_000
"""The usual numbers are for each two workers."""


class StudySettings(Settings):
    method: Literal["bo", "multi-fidelity", "random", "grid", "tpe", "optuna-gp", "one-at-a-time"] = "bo"
    seed: int = Field(0, ge=0, lt=2**32)
    minutes: float = Field(10.0, gt=0, le=10**6)
    """For everything: the search, choosing the winner, training it and testing it."""
    stages_end: tuple[float, float, float] = (0.42, 0.54, 0.87)
    """The shares of the minutes by which the search, the confirmation and the training end. The rest is for tests."""
    trials: int | None = Field(None, ge=1, le=MOST_TRIALS)
    """The most settings to try. Left out, USUAL_TRIALS, or eight times that if weak ones stop early."""
    initial_trials: int | None = Field(None, ge=2)
    """Before the GP proposes any. Left out, 8, or 16 for multi-fidelity."""
    seeds: int | None = Field(None, ge=1, le=1000)
    """For each trial, whose score is their mean. Left out, 1, or 3 for one-at-a-time."""
    earlier: Path | None = None
    """The folder of a study whose trials this one starts from."""
    wandb: str | None = Field(None, min_length=1)
    """A Weights & Biases project in which to track the trials."""
    try_defaults: bool = True
    """Make the learner's default settings the first of the initial trials."""
    patience: int | None = Field(None, ge=1)
    """The search has converged when this many of the GP's trials in a row bring no new best."""
    objective: Literal["validation", "training_reward", "reward_per_step", "time_to_threshold"] = "validation"
    threshold: float | None = None
    """The validation score whose time is the objective."""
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

    @model_validator(mode="after")
    def _threshold_with_its_objective(self) -> "StudySettings":
        if (self.objective == "time_to_threshold") != (self.threshold is not None):
            raise ValueError("threshold and 'objective: time_to_threshold' need each other")
        return self

    @property
    def stops_early(self) -> bool:
        """A trial that ends at a threshold needs no other early stop."""
        return self.method in ("multi-fidelity", "tpe") and self.threshold is None

    def most_trials(self, workers: int) -> int:
        if self.method in ("grid", "one-at-a-time"):  # which end by themselves
            return self.trials or MOST_TRIALS
        return self.trials or min((8 if self.stops_early else 1) * USUAL_TRIALS * max(workers // 2, 1), MOST_TRIALS)

    def patience_with(self, workers: int) -> int:
        return self.patience or USUAL_PATIENCE * max(workers // 2, 1)

    @property
    def seeds_per_trial(self) -> int:
        return self.seeds or (3 if self.method == "one-at-a-time" else 1)

    def value_of(self, scores: dict[str, float]) -> float | None:
        """Return the objective. Reaching a threshold scores 1 / seconds, and missing it scores minus the gap."""
        if self.threshold is None or "validation" not in scores:
            return scores.get(self.objective)
        seconds = scores.get("seconds_to_threshold")
        return scores["validation"] - self.threshold if seconds is None else 1 / max(seconds, 1e-3)
