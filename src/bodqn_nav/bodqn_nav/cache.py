"""Where compiled kernels and engines are kept. Runs on Python 3.6."""

import os
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bodqn"
