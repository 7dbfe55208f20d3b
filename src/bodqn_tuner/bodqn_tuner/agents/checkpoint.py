"""Checkpoints: NumPy's .npz, with the rest as JSON in its "header" array. Nothing is pickled."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from bodqn_nav.errors import InputError

FORMAT_VERSION = 1
_DAMAGE = (zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError, OSError, NotImplementedError)
_DAMAGED = "the checkpoint is damaged, or not bodqn's; delete it to train from the start"


def save(header: dict[str, Any], arrays: dict[str, Any]) -> bytes:
    text, file = json.dumps(header | {"format_version": FORMAT_VERSION}), io.BytesIO()
    np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return file.getvalue()


def read_header(checkpoint: bytes) -> dict[str, Any]:
    try:
        header = json.loads(np.load(io.BytesIO(checkpoint), allow_pickle=False)["header"].tobytes())
        later = header["format_version"] > FORMAT_VERSION
    except (*_DAMAGE, IndexError):
        raise InputError(_DAMAGED) from None
    if later:
        raise InputError("the checkpoint was written by a later bodqn; upgrade to resume it")
    return header


def restore(checkpoint: bytes, arrays: dict[str, np.ndarray]) -> None:
    """Copy the stored arrays into `arrays`, which have their names and shapes."""
    try:
        stored = np.load(io.BytesIO(checkpoint), allow_pickle=False)
        for name, array in arrays.items():
            array[...] = stored[name].reshape(array.shape)
    except _DAMAGE:
        raise InputError(_DAMAGED) from None
