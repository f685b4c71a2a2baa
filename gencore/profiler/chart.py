"""Where the marks of a plot go. The page's template draws them as SVG."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Axis:
    """Maps values to pixels, from `start` to `end`."""

    ticks: tuple[float, ...]
    start: float
    end: float
    logarithmic: bool = False

    @classmethod
    def linear(cls, largest: float, start: float, end: float) -> Self:
        """From 0, in about five round steps."""
        decade = 10 ** math.floor(math.log10(largest / 5))
        step = next(decade * n for n in (1, 2, 5, 10) if decade * n * 6 >= largest)
        return cls(tuple(step * i for i in range(math.ceil(largest / step) + 1)), start, end)

    @classmethod
    def log(cls, values: Sequence[float], start: float, end: float) -> Self:
        """In steps of 1, 3, 10, 30, with room around the values."""
        low, high = min(values) / 1.1, max(values) * 1.1
        exponents = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 2)
        steps = [digit * 10.0**exponent for exponent in exponents for digit in (1, 3)]
        first, last = bisect.bisect(steps, low) - 1, bisect.bisect(steps, high)
        return cls(tuple(steps[max(first, 0) : last + 1]), start, end, True)

    def __call__(self, value: float) -> float:
        scale = math.log10 if self.logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return round(self.start + (self.end - self.start) * (scale(value) - low) / (high - low), 1)
