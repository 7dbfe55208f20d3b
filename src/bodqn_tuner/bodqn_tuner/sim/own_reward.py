"""The user's own reward function, named as "file.py:function" or "package.module:function"."""

import functools
import importlib
import importlib.util
import inspect
import sys
import tokenize
import traceback
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bodqn_nav.errors import InputError

MAX_SOURCE_BYTES = 2**20


class Steps(NamedTuple):
    """One step of each of n robots. Every array has shape (n,), but for the state."""

    state: np.ndarray
    """After the step, shape (n, 12): ten ranges from right to left, and the goal's distance and bearing."""
    action: np.ndarray
    last_action: np.ndarray
    """Forward, left, right or stop, as 0 to 3."""
    linear: np.ndarray
    angular: np.ndarray
    """The command, in m/s and rad/s."""
    duration: np.ndarray
    """Seconds. It varies between episodes, so multiply a cost per second by it."""
    progress: np.ndarray
    """Metres gained along the shortest path."""
    clearance: np.ndarray
    """Metres from the footprint to the nearest obstacle, up to about 1."""
    success: np.ndarray
    collision: np.ndarray
    timeout: np.ndarray
    builtin: np.ndarray
    """The built-in reward."""


def read_source(name: str) -> str:
    """Return the text of the file or module that holds a function."""
    home, _, function = name.rpartition(":")
    if not (home and function.isidentifier()):
        raise InputError(f"{name!r} should be 'file.py:function' or 'package.module:function'")
    try:
        spec = None if home.endswith(".py") else importlib.util.find_spec(home)
        path = Path(spec.origin if spec and spec.origin else home)
        if path.stat().st_size > MAX_SOURCE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB")
        with tokenize.open(path) as file:
            return file.read()
    except (ImportError, OSError, SyntaxError, UnicodeError) as error:
        absent = "no such file" if home.endswith(".py") else "no such module; a file's name ends in .py"
        raise InputError(f"{home}: {absent if isinstance(error, FileNotFoundError | ImportError) else error}") from None


@functools.cache
def load(name: str, source: str) -> Callable[..., np.ndarray]:
    """Return the function as `source` has it, so that every worker runs what the study began with."""
    home, _, function_name = name.rpartition(":")
    module = types.ModuleType(f"_bodqn_reward_{load.cache_info().currsize}")
    module.__file__, module.__package__ = home, "" if home.endswith(".py") else home.rpartition(".")[0]
    sys.modules[module.__name__] = module  # as dataclasses and Numba expect
    try:
        exec(compile(source, home, "exec"), vars(module))
    except Exception as error:
        raise _explain(home, error) from None
    if not callable(function := getattr(module, function_name, None)):
        raise InputError(f"{home}: has no function {function_name!r}")
    return function


def parameters_of(name: str, source: str) -> dict[str, object]:
    """Return the default of each parameter after the first, or None."""
    listed = list(inspect.signature(load(name, source)).parameters.values())[1:]
    return {p.name: None if p.default is p.empty else p.default for p in listed}


def call(name: str, source: str, steps: Steps, parameters: Mapping[str, float]) -> np.ndarray:
    function = load(name, source)
    try:
        rewards = np.array(function(steps, **parameters), float)
    except Exception as error:
        raise _explain(name.rpartition(":")[0], error) from None
    if rewards.shape != steps.builtin.shape:
        raise InputError(f"{name}: should return one reward for each robot, not an array of shape {rewards.shape}")
    if not np.isfinite(rewards).all():
        raise InputError(f"{name}: returned a reward that is not finite")
    return rewards


def _explain(home: str, error: Exception) -> InputError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == home]
    return InputError(f"{home}: {f'line {lines[-1]}: ' if lines else ''}{type(error).__name__}: {error}")
