"""Reading a config from its file."""

from pathlib import Path
from typing import Any

from bodqn_nav.errors import InputError
from bodqn_nav.robot import ROBOTS
from bodqn_tuner import presets
from bodqn_tuner.config import Config
from bodqn_tuner.presets import BUILTIN, SCRATCH
from bodqn_tuner.schema import merged, read_yaml, validate


def load(model: type[Config], path: Path | None, options: dict[str, Any], preset: str | None = None) -> Config:
    """Return the preset, overlaid by the file and then by the options. A file's paths are relative to it."""
    values = merged(presets.PRESETS[preset] if preset else {}, _read(path) if path else {})
    given = merged(values, options) if isinstance(values.get("environment", {}), dict | None) else values
    try:
        return validate(model, given, "")
    except InputError as error:
        try:
            validate(model, values, "")
        except InputError as own:
            if path and str(own) == str(error):
                raise InputError(f"{path}: {error}") from None
        raise


def _read(path: Path) -> dict[str, Any]:
    def beside(name: str) -> str:
        return str((path.parent / Path(name).expanduser()).resolve())

    def resolve(section: Any, key: str, is_file: Any = bool) -> None:
        if isinstance(section, dict) and isinstance(name := section.get(key), str) and is_file(name):
            section[key] = beside(name)

    values = read_yaml(path)
    environment = values.get("environment")
    resolve(values, "earlier")
    resolve(values, "start", lambda name: name not in (SCRATCH, BUILTIN, *ROBOTS))
    resolve(environment, "map")
    resolve(environment, "world")
    resolve(environment, "robot", lambda name: name.lower().endswith((".yaml", ".yml")))
    if isinstance(environment, dict):
        resolve(environment, "id", _is_code)
        resolve(environment.get("reward"), "function", _is_code)
        for name in files if isinstance(files := environment.get("files"), dict) else ():
            resolve(files, name)
        if isinstance(wrappers := environment.get("wrappers"), list):
            named = [{each: None} if isinstance(each, str) else each for each in wrappers]
            environment["wrappers"] = [
                {beside(k) if _is_code(str(k)) else k: v for k, v in each.items()} if isinstance(each, dict) else each
                for each in named
            ]
    if isinstance(values.get("learner"), str):
        values["learner"] = {"name": values["learner"]}
    resolve(values.get("learner"), "name", _is_code)
    return values


def _is_code(name: str) -> bool:
    return ".py:" in name
