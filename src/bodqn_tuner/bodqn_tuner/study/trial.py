"""The trial contract: plain data in, plain data out, so that a trial can run anywhere."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import Field, model_validator

from bodqn_tuner.schema import Settings

RUN_TRIAL = "bodqn_tuner.agents.training:run_trial"
"""What a worker calls, with a Trial and a function that takes Progress. It returns a Result."""
GRACE = 0.25
"""The share of a time cap during which it has no effect. After it, a slow trial's schedules are hurried."""


class Budget(Settings):
    """Training ends at whichever limit comes first."""

    steps: int | None = Field(None, ge=1, le=10**12)
    """Of all robots together."""
    episodes: int | None = Field(None, ge=1, le=10**9)
    seconds: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _ends(self) -> "Budget":
        if not (self.steps or self.episodes):
            raise ValueError("needs steps or episodes")
        return self

    def used(self, steps: int, episodes: int, seconds: float) -> float:
        """Return the share that is spent. It depends on the clock only if the time cap is about to bind."""
        return max(
            steps / self.steps if self.steps else 0.0,
            episodes / self.episodes if self.episodes else 0.0,
            (seconds / self.seconds - GRACE) / (1 - GRACE) if self.seconds else 0.0,
        )


@dataclass(frozen=True)
class Trial:
    environment: dict[str, Any]
    learner: str
    settings: dict[str, Any]
    seed: int
    budget: Budget
    keep: bool = False
    """Whether the trial is run for its policy. It then yields the best that it had, and checkpoints."""
    checkpoint: bytes | None = field(default=None, repr=False)
    start: bytes | None = field(default=None, repr=False)
    """A policy file whose network it starts from."""
    until: float = 1.0
    """The share of the budget at which to pause, with scores and a checkpoint. Schedules span the whole budget."""
    threshold: float | None = None
    """A validation score at which to stop early."""
    test: int = 0
    """The test episodes, for each task, whose scores are to be added."""
    device: str | None = None
    """Where it trains as part of a cohort, if it does."""


@dataclass(frozen=True)
class Progress:
    share: float
    scores: dict[str, float]
    """The latest, if there are any yet."""
    checkpoint: bytes | None = field(default=None, repr=False)
    view: dict[str, list[float]] | None = field(default=None, repr=False)
    """What a display may draw."""


@dataclass(frozen=True)
class Result:
    scores: dict[str, float]
    """By name; higher is better. Empty if the trial failed before it had any."""
    seconds: float = 0.0
    """Spent training, from the first step on."""
    steps: int = 0
    curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    """Points of (steps, value), by name."""
    failure: str | None = None
    policy: bytes | None = field(default=None, repr=False)
    checkpoint: bytes | None = field(default=None, repr=False)
    cost: float = 0.0
    """The seconds that this run kept its worker busy, scoring included."""
