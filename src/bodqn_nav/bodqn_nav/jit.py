"""Numba decorators with a disk cache that cannot go stale."""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba

from bodqn_nav.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

Record = Any
"""One element of a structured array, whose fields Numba exposes as attributes."""


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing. NaN and infinity behave as usual."""
    return _compile(function, fastmath={"contract", "arcp", "nsz"})


def finite_kernel(function: Function) -> Function:
    """Compile a function that never meets NaN or infinity, which frees the compiler to vectorise more."""
    return _compile(function, fastmath=True)


def _compile(function: Function, fastmath: bool | set[str]) -> Function:
    # Without the runtime (_nrt), passing an array costs no atomic reference count.
    return cached(numba.njit, function, error_model="numpy", fastmath=fastmath, _nrt=False)


def cached(jit: Callable[..., Any], function: Function, **options: Any) -> Function:
    """Apply one of Numba's decorators, with a cache folder that is named after every kernel source.

    Numba checks only a function's own file, yet compiles its callees into it, so they would run in their old form.
    """
    default = numba.config.CACHE_DIR
    root = default or cache_folder()
    numba.config.CACHE_DIR = str(Path(root) / _fingerprint(function.__module__.partition(".")[0]))
    try:
        return jit(function, cache=True, **options)
    finally:
        numba.config.CACHE_DIR = default


@functools.cache
def _fingerprint(package: str) -> str:
    digest = hashlib.sha256()
    for name in sorted({"bodqn_nav", package}):
        for path in sorted(Path(sys.modules[name].__path__[0]).rglob("*.py")):
            source = path.read_bytes()
            if b"kernel\ndef " in source or path.name == "jit.py":
                digest.update(source)
    return digest.hexdigest()[:16]
