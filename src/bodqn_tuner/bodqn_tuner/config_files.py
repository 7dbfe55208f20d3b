"""Reading a config from its file."""

import os
from pathlib import Path
from typing import Any

from bodqn_nav.errors import InputError
from bodqn_nav.robot import ROBOTS
from bodqn_tuner import presets
from bodqn_tuner.config import Config
from bodqn_tuner.presets import BUILTIN, SCRATCH
from bodqn_tuner.schema import merged, validate
from bodqn_tuner.yaml_files import read_yaml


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
        return os.path.realpath(path.parent / os.path.expanduser(name))  # noqa: PTH111 (Path's raise RuntimeError)

    def resolve(section: Any, key: str, is_file: Any = bool) -> None:
        if isinstance(section, dict) and isinstance(name := section.get(key), str) and is_file(name):
            section[key] = beside(name)

    def code(name: Any) -> Any:
        return beside(name) if isinstance(name, str) and _is_code(name) else name

    values = read_yaml(path, has_counts=True)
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
            environment["wrappers"] = [
                {code(name): given for name, given in each.items()} if isinstance(each, dict) else code(each)
                for each in wrappers
            ]
    if isinstance(values.get("learner"), str):
        values["learner"] = {"name": values["learner"]}
    resolve(values.get("learner"), "name", _is_code)
    return values


def _is_code(name: str) -> bool:
    return ".py:" in name
