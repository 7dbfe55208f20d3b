"""Random numbers whose whole state is the `rng` field of a record, so that robots do not affect each other."""

import numpy as np

from bodqn_nav.jit import Record, kernel

STREAM = np.dtype([("rng", "u8")])


def streams(rng: np.random.Generator, count: int) -> np.ndarray:
    """Return records for `uniform` that are independent, so that each can be drawn from by a thread of its own."""
    return rng.integers(2**63, size=count, dtype=np.uint64).view(STREAM)


@kernel
def uniform(owner: Record, low: float, high: float) -> float:
    """Return a number in [low, high), by SplitMix64."""
    owner.rng += np.uint64(0x9E3779B97F4A7C15)
    bits = owner.rng
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return low + (high - low) * (bits >> np.uint64(11)) * 2.0**-53


# A scan needs a number for every ray. It takes a run of them from a table, at the cost of drawing one.
TABLE = 1 << 15
_generator = np.random.default_rng(0)
NORMALS = _generator.standard_normal(TABLE, np.float32)
UNIFORMS = _generator.random(TABLE, np.float32)


@kernel
def run(owner: Record, count: int) -> slice:
    """Return a random run of `count` places in NORMALS or UNIFORMS."""
    first = int(uniform(owner, 0.0, TABLE - count))
    return slice(first, first + count)
