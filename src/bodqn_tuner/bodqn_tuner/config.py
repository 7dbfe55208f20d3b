"""The files that `bodqn train` and `bodqn tune` take, and the `paper` preset."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationError, model_validator

from bodqn_tuner.agents.settings import PLAIN_DQN, DqnSettings
from bodqn_tuner.schema import Settings, merged, read_yaml, unknown, validate
from bodqn_tuner.search.space import Range
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.study.settings import StudySettings
from bodqn_tuner.study.trial import Budget, Trial

TABLE_3: dict[str, dict[str, Any]] = {
    "learning_rate": {"low": 1e-5, "high": 1e-2, "log": True},
    "discount": {"low": 0.9, "high": 0.99},
    "exploration": {"low": 0.1, "high": 1.0},
    "replay_size": {"low": 10_000, "high": 1_000_000, "log": True},
    "batch_size": {"low": 32, "high": 256, "log": True},
    "target_period": {"low": 100, "high": 10_000, "log": True},
    "depth": {"low": 1, "high": 3},
    "width": {"low": 64, "high": 512, "log": True},
}
"""The paper's seven hyperparameters; its seventh, the architecture, is depth and width."""

UNTUNED = {"learning_rate": 1e-3, "discount": 0.99, "exploration": 0.1, **PLAIN_DQN}
"""The paper's baseline."""

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "environment": {"robots": 1, "turn_on_spot": True, "randomise": False},
        "learner": PLAIN_DQN,
        "try_defaults": False,
        "objective": "training_reward",
        "trial": {"episodes": 200},
        "final": {"episodes": 200},
        "minutes": 240,
    }
}


class RunConfig(Settings):
    environment: EnvironmentSettings = EnvironmentSettings()
    learner: DqnSettings = DqnSettings()

    def make_trial(self, changes: dict[str, Any], seed: int, budget: Budget) -> Trial:
        return Trial(self.environment.model_dump(mode="json"), "dqn", self.learner.model_dump() | changes, seed, budget)

    def identity(self) -> dict[str, Any]:
        """Return what must not change when a run resumes. A map or world counts by its contents."""
        values, own = self.model_dump(mode="json"), self.environment.own_place()
        for key in ("map", "world"):
            values["environment"][key] = own and values["environment"][key] and f"contents {own.digest()}"
        return values


class TrainConfig(RunConfig):
    seed: int = Field(0, ge=0, lt=2**32)
    budget: Budget = Budget(steps=6_000_000)
    test_episodes: int = Field(250, ge=1, le=100_000)
    """For each task."""


class TuneConfig(RunConfig, StudySettings):
    space: dict[str, Range] = Field(min_length=1)
    """Learner settings to search. The default is Table 3, less those that `learner` fixes."""
    baseline: bool = True
    """Train and test the untuned DQN beside the winner."""

    @model_validator(mode="before")
    @classmethod
    def _complete_space(cls, values: Any) -> Any:
        """Take each range's scale from Table 3, and whether it is of integers from the setting's type."""
        if not isinstance(values, dict) or not isinstance(fixed := values.get("learner") or {}, dict):
            return values
        space = values.get("space")
        if space is None:
            space = {name: limits for name, limits in TABLE_3.items() if name not in fixed}
        if not isinstance(space, dict):
            return values
        numeric = {name: f.annotation for name, f in DqnSettings.model_fields.items() if f.annotation in (int, float)}
        ranges = {}
        for name, limits in space.items():
            if name not in numeric:
                raise ValueError(f"space: {unknown('key', name, list(numeric))}")
            if name in fixed:
                raise ValueError(f"{name} is both fixed under learner and searched under space")
            if isinstance(limits, list) and len(limits) == 2:
                limits = {"low": limits[0], "high": limits[1]}
            if not isinstance(limits, dict):
                raise ValueError(f"space.{name}: should be [low, high], or have the keys low and high")
            ranges[name] = {"log": "log" in TABLE_3.get(name, {}), **limits, "integer": numeric[name] is int}
        return values | {"space": ranges}

    @model_validator(mode="after")
    def _ranges_fit_the_settings(self) -> "TuneConfig":
        for name, limits in self.space.items():
            for value in (limits.low, limits.high):
                try:
                    DqnSettings.model_validate({name: value})
                except ValidationError as error:
                    cause = error.errors()[0]["msg"].removeprefix("Input ")
                    raise ValueError(f"space.{name}: {cause} (got {value:g})") from None
        return self


Config = TypeVar("Config", bound=RunConfig)


def load(model: type[Config], path: Path | None, options: dict[str, Any], preset: str | None = None) -> Config:
    """Return the preset, overlaid by the file and then by the options. A file's paths are relative to it."""
    values = read_yaml(path) if path else {}
    if path and isinstance(environment := values.get("environment"), dict):
        for key in ("map", "world", "robot"):
            name = environment.get(key)
            if isinstance(name, str) and (key != "robot" or name.lower().endswith((".yaml", ".yml"))):
                environment[key] = str((path.parent / Path(name).expanduser()).resolve())
    values = merged(PRESETS[preset] if preset else {}, values)
    if path:
        validate(model, values, path)
    return validate(model, merged(values, options), "")
