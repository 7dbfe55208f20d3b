"""The search space, as data, and its mapping to the unit cube."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from bodqn_tuner.schema import Settings

Point = dict[str, float]


class Range(Settings):
    low: float
    high: float
    log: bool = False
    integer: bool = False
    boolean: bool = False
    """Its 0 and 1 stand for false and true."""
    levels: Annotated[int, Field(ge=2, le=100)] | Annotated[list[float], Field(max_length=100)] | None = None
    """The values that a grid or a sweep tries, or how many."""
    default: float | None = None
    """Where the search starts, and what the baseline has."""

    @model_validator(mode="after")
    def _not_empty(self) -> "Range":
        if self.low >= self.high:
            raise ValueError(f"the range is empty: low ({self.low:g}) should be less than high ({self.high:g})")
        if self.log and self.low <= 0:
            raise ValueError("a log scale needs low to be above zero")
        for value in [*(self.levels if isinstance(self.levels, list) else ()), self.default, self.low, self.high]:
            if value is not None and not (self.low <= value <= self.high and (value % 1 == 0 or not self.integer)):
                kind = "a whole number" if self.integer else "a number"
                raise ValueError(f"{value:g} should be {kind} from {self.low:g} to {self.high:g}")
        return self


class Space:
    """Each integer owns the stretch of its axis that rounds to it, so the two ends are as likely as the rest."""

    def __init__(self, ranges: dict[str, Range]) -> None:
        self.ranges = ranges
        self._low, self._high, self._log, self._integer = (
            np.array([getattr(r, name) for r in ranges.values()]) for name in ("low", "high", "log", "integer")
        )
        self._start = self._warp(self._low - 0.5 * self._integer)
        self._span = self._warp(self._high + 0.5 * self._integer) - self._start

    def __len__(self) -> int:
        return len(self.ranges)

    def _warp(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=values.astype(float), where=self._log)

    def _values(self, unit: np.ndarray) -> np.ndarray:
        warped = self._start + unit * self._span
        values = np.exp(warped, out=warped, where=self._log)
        return np.where(self._integer, values.round(), values).clip(self._low, self._high)

    def decode(self, unit: np.ndarray) -> Point:
        values = zip(self.ranges.items(), self._values(unit).tolist(), strict=True)
        return {name: int(value) if r.integer else value for (name, r), value in values}

    def encode(self, points: Sequence[Point]) -> np.ndarray:
        values = np.array([[point[name] for name in self.ranges] for point in points], float)
        return (self._warp(values.reshape(-1, len(self))) - self._start) / self._span

    def snap(self, unit: np.ndarray) -> np.ndarray:
        """Move rows of the cube to where the points that they decode to lie."""
        return (self._warp(self._values(unit)) - self._start) / self._span

    def levels(self, name: str, count: int) -> list[float]:
        """Return a range's own `levels`, or else the middles of `count` parts."""
        r = self.ranges[name]
        if r.levels:
            spaced = np.geomspace if r.log else np.linspace
            values = r.levels if isinstance(r.levels, list) else spaced(r.low, r.high, r.levels).tolist()
            return sorted({round(value) if r.integer else value for value in values})
        return sorted({self.decode(np.full(len(self), (i + 0.5) / count))[name] for i in range(count)})

    def nearest(self, values: dict[str, float]) -> Point:
        """Return the point that has these values, as far as the ranges allow."""
        clipped = {name: min(max(values[name], r.low), r.high) for name, r in self.ranges.items()}
        return {name: int(value) if self.ranges[name].integer else value for name, value in clipped.items()}
