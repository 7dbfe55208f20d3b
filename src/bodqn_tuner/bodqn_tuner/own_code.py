"""The user's own functions and classes, named as "file.py:name" or "package.module:name"."""

import contextlib
import functools
import hashlib
import importlib.util
import inspect
import sys
import tokenize
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bodqn_nav.errors import InputError, Unavailable

MAX_SOURCE_BYTES = 2**20
PREFIX = "_bodqn_own_"
EXTRAS = {
    "stable_baselines3": "sb3",
    "ale_py": "atari",
    "cv2": "atari",
    "Box2D": "box2d",
    "pygame": "box2d",
    "ray": "ray",
}
"""The extra of bodqn that installs each module."""


def read_source(name: str) -> str:
    """Return the text of the file or module that holds something."""
    home, _, member = name.rpartition(":")
    if not (home and member.isidentifier()):
        raise InputError(f"{name!r} should be 'file.py:name' or 'package.module:name'")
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


def load(name: str, source: str) -> Callable[..., Any]:
    """Return the function or class as `source` has it, so that every worker runs what the study began with."""
    home, _, member = name.rpartition(":")
    if not callable(found := getattr(_module(home, source), member, None)):
        raise InputError(f"{home}: has no function or class {member!r}")
    return found


@functools.cache
def _module(home: str, source: str) -> types.ModuleType:
    module = types.ModuleType(f"{PREFIX}{_module.cache_info().misses}")
    sys.modules[module.__name__] = module  # as dataclasses and Numba expect
    with explained(home):
        spec = None if home.endswith(".py") else importlib.util.find_spec(home)
        module.__file__, module.__package__ = home, spec.parent if spec else ""
        exec(compile(source, home, "exec"), vars(module))
    return module


def defaults_of(function: Callable[..., Any]) -> dict[str, object]:
    """Return the default of each parameter, or None."""
    return {
        p.name: None if p.default is p.empty else p.default for p in inspect.signature(function).parameters.values()
    }


def digest(content: bytes) -> str:
    return f"contents {hashlib.sha256(content).hexdigest()[:16]}"


def identity(name: str, source: str) -> str:
    """Return a name that changes with the code, and not with its folder."""
    return f"{name.rpartition(':')[2]} in {digest(source.encode())}"


@contextlib.contextmanager
def explained(subject: str | None = None) -> Iterator[None]:
    """Turn an error in the user's code into one line that says where. Given a subject, turn any error."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        for cause in (error, error.__cause__, error.__context__):
            if isinstance(cause, ModuleNotFoundError) and (extra := EXTRAS.get(str(cause.name).partition(".")[0])):
                raise Unavailable(f"{cause.name} is not installed; run pip install 'bodqn[{extra}]'") from None
        places = [
            f"{frame.f_code.co_filename}: line {line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").startswith(PREFIX)
        ]
        if not (places or subject):
            raise
        raise InputError(f"{places[-1] if places else subject}: {type(error).__name__}: {error}") from None
