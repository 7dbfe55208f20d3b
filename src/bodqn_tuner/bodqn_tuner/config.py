"""The files that `bodqn train` and `bodqn tune` take, and the `paper` preset."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationError, model_validator

from bodqn_nav.errors import InputError
from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.robot import ROBOTS
from bodqn_tuner.agents.settings import FINE_TUNING, INHERITED, PLAIN_DQN, DqnSettings
from bodqn_tuner.schema import Settings, merged, read_yaml, unknown, validate
from bodqn_tuner.search.space import Range
from bodqn_tuner.sim.settings import EnvironmentSettings, RobotSettings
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

FINE_TUNING_SPACE: dict[str, dict[str, Any]] = {
    "learning_rate": {"low": 1e-6, "high": 3e-4, "log": True},
    "exploration": {"low": 0.0, "high": 0.3},
    "batch_size": TABLE_3["batch_size"],
    "target_period": TABLE_3["target_period"],
}

SCRATCH, BUILTIN = "scratch", "builtin"
"""What `start` may be besides a policy: random weights, or the winner of a study in the built-in simulator."""

UNTUNED = {"learning_rate": 1e-3, "discount": 0.99, "exploration": 0.1, **PLAIN_DQN}
"""The paper's baseline."""

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "environment": {"robots": 1, "turn_on_spot": True, "randomise": False},
        "learner": PLAIN_DQN,
        "start": SCRATCH,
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

    start: str = SCRATCH
    _starting_policy: PolicyFile | None = None

    @model_validator(mode="before")
    @classmethod
    def _suit_gazebo(cls, values: Any) -> Any:
        environment = values.get("environment") if isinstance(values, dict) else None
        if isinstance(environment, dict) and environment.get("simulator") == "gazebo":
            values = {"test_episodes": 25} | cls._gazebo_defaults(values.get("start")) | values
        return cls._complete(values) if isinstance(values, dict) else values

    @classmethod
    def _gazebo_defaults(cls, start: Any) -> dict[str, Any]:
        return {}

    @classmethod
    def _complete(cls, values: dict[str, Any]) -> dict[str, Any]:
        return values

    def read_start(self) -> PolicyFile | None:
        return None if self.start in (SCRATCH, BUILTIN) else PolicyFile.read(self.start)

    def starting_from(self: "Config", file: PolicyFile | None) -> "Config":
        """Return the settings for fine-tuning a policy. Those that were left out come from it."""
        if file is None:
            return self
        trained, given = file.training.get("learner", {}), self.learner.model_dump(exclude_unset=True)
        for name in ("depth", "width"):
            if given.get(name, trained.get(name)) != trained.get(name):
                raise InputError(f"learner.{name} is {given[name]}, but that of {file.name} is {trained.get(name)}")
        inherited = {name: trained[name] for name in INHERITED if name in trained}
        changes: dict[str, Any] = {"learner": validate(DqnSettings, FINE_TUNING | inherited | given, file.name)}
        if "robot" not in self.environment.model_fields_set:
            robot = validate(RobotSettings, file.robot, file.name)
            changes["environment"] = self.environment.model_copy(update={"robot": robot})
        config = self.model_copy(update=changes)
        config._starting_policy = file
        return config

    @property
    def starting_policy(self) -> PolicyFile | None:
        return self._starting_policy

    def make_trial(self, changes: dict[str, Any], seed: int, budget: Budget) -> Trial:
        environment, settings = self.environment.model_dump(mode="json"), self.learner.model_dump() | changes
        start = self._starting_policy.content if self._starting_policy else None
        return Trial(environment, "dqn", settings, seed, budget, start=start)

    def identity(self) -> dict[str, Any]:
        """Return what must not change when a run resumes. A map, a world or a policy counts by its contents."""
        values, own, start = self.model_dump(mode="json"), self.environment.own_place(), self.read_start()
        for key in ("map", "world"):
            values["environment"][key] = own and values["environment"][key] and f"contents {own.digest()}"
        return values | ({"start": f"contents {start.checksum[:16]}"} if start else {})


class TrainConfig(RunConfig):
    seed: int = Field(0, ge=0, lt=2**32)
    budget: Budget = Budget(steps=6_000_000)
    test_episodes: int = Field(250, ge=1, le=100_000)
    """For each task."""

    @classmethod
    def _gazebo_defaults(cls, start: Any) -> dict[str, Any]:
        return {"budget": {"steps": 60_000 if start in (None, SCRATCH) else 12_000}}

    @model_validator(mode="after")
    def _no_study_first(self) -> "TrainConfig":
        if self.start == BUILTIN:
            raise ValueError(f"start should be a policy or {SCRATCH}; only 'bodqn tune' runs a built-in study first")
        return self


class TuneConfig(RunConfig, StudySettings):
    space: dict[str, Range] = Field(min_length=1)
    """Learner settings to search. The default is Table 3, less those that `learner` fixes."""
    baseline: bool = True
    """Train and test the untuned DQN beside the winner."""

    @classmethod
    def _gazebo_defaults(cls, start: Any) -> dict[str, Any]:
        budgets = {"minutes": 240, "trial": {"steps": 20_000}} if start == SCRATCH else {}
        return {
            "start": BUILTIN,
            "minutes": 27,
            "stages_end": (0.42, 0.52, 0.66),  # validating and testing take much of the time
            "trial": {"steps": 4000},
            "initial_trials": 5,
            "finalists": 2,
            "confirmations": 1,
            "baseline": False,
        } | budgets

    @classmethod
    def _complete(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Take each range's scale from Table 3, and whether it is of integers from the setting's type."""
        if not isinstance(fixed := values.get("learner") or {}, dict):
            return values
        fine_tuning = values.get("start", SCRATCH) != SCRATCH
        space = values.get("space")
        if space is None:
            default = FINE_TUNING_SPACE if fine_tuning else TABLE_3
            space = {name: limits for name, limits in default.items() if name not in fixed}
        if not isinstance(space, dict):
            return values
        numeric = {name: f.annotation for name, f in DqnSettings.model_fields.items() if f.annotation in (int, float)}
        ranges = {}
        for name, limits in space.items():
            if name not in numeric:
                raise ValueError(f"space: {unknown('key', name, list(numeric))}")
            if name in fixed:
                raise ValueError(f"{name} is both fixed under learner and searched under space")
            if fine_tuning and name in ("depth", "width"):
                raise ValueError(f"space.{name}: is fixed by the starting policy; 'start: {SCRATCH}' frees it")
            if isinstance(limits, list) and len(limits) == 2:
                limits = {"low": limits[0], "high": limits[1]}
            if not isinstance(limits, dict):
                raise ValueError(f"space.{name}: should be [low, high], or have the keys low and high")
            ranges[name] = {"log": "log" in TABLE_3.get(name, {}), **limits, "integer": numeric[name] is int}
        return values | {"space": ranges}

    @model_validator(mode="after")
    def _ranges_fit_the_settings(self) -> "TuneConfig":
        if self.start == BUILTIN and not self.environment.in_gazebo:
            raise ValueError(f"start: {BUILTIN} is for a study in Gazebo")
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
    start, named = values.get("start"), (SCRATCH, BUILTIN, *ROBOTS)
    if path and isinstance(start, str) and start not in named:
        values["start"] = str((path.parent / Path(start).expanduser()).resolve())
    values = merged(PRESETS[preset] if preset else {}, values)
    if path:  # An error names the file if it is the file's, given what it is run with.
        context = {key: options[key] for key in ("start",) if key in options}
        context["environment"] = {k: v for k, v in options.get("environment", {}).items() if k == "simulator"}
        validate(
            model, merged(values, context) if isinstance(values.get("environment", {}), dict | None) else values, path
        )
    return validate(model, merged(values, options), "")
