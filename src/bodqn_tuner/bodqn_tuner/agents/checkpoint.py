"""Checkpoints: NumPy's .npz, with the rest as JSON in its "header" array. Nothing is pickled."""

import contextlib
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bodqn_nav.errors import InputError

FORMAT_VERSION = 1
_DAMAGE = (zipfile.BadZipFile, LookupError, TypeError, ValueError, EOFError, OSError, RuntimeError)
_DAMAGED = "the checkpoint is damaged, or not bodqn's; delete it to train from the start"


def save(header: dict[str, Any], groups: Mapping[str, Mapping[str, np.ndarray]]) -> bytes:
    """Each array is stored as "group/name"."""
    text, file = json.dumps(header | {"format_version": FORMAT_VERSION}), io.BytesIO()
    arrays: dict[str, Any] = {f"{group}/{name}": array for group in groups for name, array in groups[group].items()}
    for name, array in arrays.items():
        if np.asarray(array).dtype.hasobject:
            raise InputError(f"{name}: a checkpoint holds only arrays of numbers or text")
    np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return file.getvalue()


def read_header(checkpoint: bytes) -> dict[str, Any]:
    try:
        header = json.loads(np.load(io.BytesIO(checkpoint), allow_pickle=False)["header"].tobytes())
        later = header["format_version"] > FORMAT_VERSION
    except _DAMAGE:
        raise InputError(_DAMAGED) from None
    if later:
        raise InputError("the checkpoint was written by a later bodqn; upgrade to resume it")
    return header


@contextlib.contextmanager
def reading(checkpoint: bytes) -> Iterator[dict[str, dict[str, np.ndarray]]]:
    """Yield the arrays by group. If they do not fit what takes them, the checkpoint counts as damaged."""
    try:
        groups = defaultdict[str, dict[str, np.ndarray]](dict)
        for key, array in np.load(io.BytesIO(checkpoint), allow_pickle=False).items():
            group, _, name = key.partition("/")
            groups[group][name] = array
        yield groups
    except _DAMAGE:
        raise InputError(_DAMAGED) from None


def copy_into(views: Mapping[str, np.ndarray], stored: Mapping[str, np.ndarray]) -> None:
    for name, view in views.items():
        view[...] = stored[name].reshape(view.shape)
