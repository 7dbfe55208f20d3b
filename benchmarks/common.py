"""What the benchmarks share. Import it first: it limits the libraries to one thread."""

import os
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"

DATA = Path(os.environ.get("BODQN_DATA", Path(__file__).parents[2] / "shared" / "data"))


def use_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def floor_plan(name):
    return next((DATA / "maps" / name).glob("*.yaml"))
