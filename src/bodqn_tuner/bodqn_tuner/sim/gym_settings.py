"""Settings of any Gymnasium environment, and making it."""

import importlib
import inspect
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.spaces import Discrete
from pydantic import Field, JsonValue, field_validator, model_validator

from bodqn_nav.errors import InputError
from bodqn_tuner import own_code
from bodqn_tuner.schema import Settings, unknown

Arguments = dict[str, JsonValue]


class GymSettings(Settings):
    OWN: ClassVar[str] = "arguments."
    """A space can search any name that starts so."""
    in_gazebo: ClassVar[bool] = False

    id: str = Field(min_length=1)
    """As for `gymnasium.make`, or "file.py:Class"."""
    arguments: Arguments = Field({})
    files: dict[str, Path] = Field({})
    """Arguments that are paths. A study notices when their contents change."""
    max_episode_steps: int | None = Field(None, ge=1)
    wrappers: tuple[dict[str, Arguments], ...] = ()
    """The innermost first, each as {name: arguments}. A name is one of `gymnasium.wrappers`, or has a colon."""
    copies: int = Field(1, ge=1, le=1024)
    """How many the learner steps at once."""
    validation_episodes: int = Field(20, ge=1, le=10_000)
    sources: dict[str, str] = Field({}, exclude=True, repr=False)
    """The text of the user's code, by name, as it was when the settings were read."""

    @field_validator("wrappers", mode="before")
    @classmethod
    def _with_arguments(cls, wrappers: Any) -> Any:
        if not isinstance(wrappers, list | tuple):
            return wrappers
        named: list[Any] = [{each: {}} if isinstance(each, str) else each for each in wrappers]
        if not all(isinstance(each, dict) and len(each) == 1 for each in named):
            raise ValueError("each should be a name, or 'name: {its arguments}'")
        return [{name: arguments or {} for name, arguments in each.items()} for each in named]

    @model_validator(mode="after")
    def _read_code(self) -> "GymSettings":
        names = [self.id] * (".py:" in self.id) + [name for each in self.wrappers for name in each if ":" in name]
        self.sources.update({name: own_code.read_source(name) for name in names if name not in self.sources})
        return self

    @property
    def title(self) -> str:
        """A name with no path in it."""
        return self.id.rpartition(":")[2]

    def portable(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | {"sources": dict(self.sources)}

    def identity(self) -> dict[str, Any]:
        def named(name: str) -> str:
            return own_code.identity(name, self.sources[name]) if name in self.sources else name

        return self.model_dump(mode="json") | {
            "id": named(self.id),
            "files": {name: own_code.digest(path.read_bytes()) for name, path in self.files.items()},
            "wrappers": [{named(name): given for name, given in each.items()} for each in self.wrappers],
        }

    def own_defaults(self) -> dict[str, object]:
        spec = self._spec()
        with own_code.explained(self.id):
            creator = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        return (own_code.defaults_of(creator) if creator else {}) | spec.kwargs

    def check(self) -> None:
        with own_code.explained(self.id), self.make() as env:
            env.reset(seed=0)
            _, _, _, _, _ = env.step(env.action_space.sample())

    def make(self, **more: Any) -> gymnasium.Env:
        """Return one environment. Its discrete actions count from zero."""
        spec, arguments = self._spec(), self.arguments | self.files | more
        if not (steps := self.max_episode_steps or spec.max_episode_steps):
            raise InputError(f"{self.title}: its episodes may never end; set environment.max_episode_steps")
        env = gymnasium.make(spec, max_episode_steps=steps, disable_env_checker=True, **arguments)
        for name, given in (item for each in self.wrappers for item in each.items()):
            env = self._wrapper(name)(env, **given)
        if isinstance(actions := env.action_space, Discrete) and actions.start:
            env = gymnasium.wrappers.TransformAction(env, lambda index: index + actions.start, Discrete(actions.n))
        return env

    def _spec(self) -> EnvSpec:
        if self.id in self.sources:
            return EnvSpec("own", own_code.load(self.id, self.sources[self.id]))
        module, _, name = self.id.rpartition(":")
        if module := module or ("ale_py" if name.startswith("ALE/") else ""):
            with own_code.explained(self.id):
                imported = importlib.import_module(module)
            if module == "ale_py":  # whose emulator would greet the terminal each time
                imported.ALEInterface.setLoggerMode(imported.LoggerMode.Error)
        if name not in gymnasium.registry:
            raise InputError(f"environment.id: {unknown('environment', name, list(gymnasium.registry))}")
        return gymnasium.registry[name]

    def _wrapper(self, name: str) -> Any:
        if name in self.sources:
            return own_code.load(name, self.sources[name])
        known = {key: value for key, value in vars(gymnasium.wrappers).items() if inspect.isclass(value)}
        if name not in known:
            raise InputError(f"environment.wrappers: {unknown('wrapper', name, list(known))}")
        return known[name]
