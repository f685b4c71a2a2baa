"""Where the marks of a plot go. The page's template draws them as SVG."""

import math
from collections.abc import Iterable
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
    def log(cls, values: Iterable[float], start: float, end: float) -> Self:
        """Whole powers of ten."""
        powers = list(map(math.log10, values))
        exponents = range(math.floor(min(powers)), math.floor(max(powers)) + 2)
        return cls(tuple(10.0**exponent for exponent in exponents), start, end, True)

    def __call__(self, value: float) -> float:
        scale = math.log10 if self.logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return round(self.start + (self.end - self.start) * (scale(value) - low) / (high - low), 1)
