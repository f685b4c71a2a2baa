"""Where the rows and columns of a product lie in an index space of many axes."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from gencore.core.tensor import Shape
from gencore.kernel import params
from gencore.kernel.convolution import DigitMap
from gencore.lower.product import Bound


class Digit(NamedTuple):
    """A digit of a row's or column's number. It moves `step` at a time along `axis`."""

    size: int
    axis: int
    step: int = 1


@dataclass(frozen=True)
class Placement:
    """Digits come slowest first. A point past either end of a bounded axis is a hole."""

    rows: tuple[Digit, ...]
    columns: tuple[Digit, ...]
    bounded: tuple[tuple[int, int], ...] = ()  # Each such axis, and where its digits count from.
    phased: tuple[int, ...] = ()  # The axes to which a tile's phase adds, slowest first.

    @classmethod
    def dense(cls, shape: Shape, first_column: int) -> Self:
        """One digit for each axis after the slices and the two batch axes."""
        digits = tuple(Digit(size, axis) for axis, size in enumerate(shape))
        return cls(digits[3:first_column], digits[first_column:])

    @property
    def row_count(self) -> int:
        """M, holes included."""
        return math.prod(digit.size for digit in self.rows)

    @property
    def column_count(self) -> int:
        """N, holes included."""
        return math.prod(digit.size for digit in self.columns)

    def widened(self, axis: int, size: int) -> Self:
        """With `size` places for the digit of `axis`, the last of them holes."""
        rows, columns = (
            tuple(digit._replace(size=size) if digit.axis == axis else digit for digit in digits)
            for digits in (self.rows, self.columns)
        )
        bounded = tuple({axis: 0, **dict(self.bounded)}.items())
        return replace(self, rows=rows, columns=columns, bounded=bounded)

    def output_map(self, shape: Shape) -> Bound:
        """Defines `output_index` over an index space of `shape`."""
        arguments = []
        for name, digits in (("row", self.rows[::-1]), ("column", self.columns[::-1])):
            sizes, steps = [digit.size for digit in digits], [digit.step for digit in digits]
            arguments.append(params.divisor(f"{name}_digits", sizes, f"the digits of a {name}"))
            arguments.append(params.integer(f"{name}_steps", steps, "how far each of them moves"))
        if self.bounded:
            axes, origins = zip(*self.bounded, strict=True)
            limits = [shape[axis] for axis in axes]
            arguments.append(params.integer("origins", origins, "where each bounded axis starts"))
            arguments.append(params.integer("limits", limits, "the size of each bounded axis"))
        rows, columns = (
            tuple((digit.axis, digit.step != 1) for digit in reversed(digits))
            for digits in (self.rows, self.columns)
        )
        part = DigitMap(rows, columns, self.phased[::-1], tuple(axis for axis, _ in self.bounded))
        return Bound(part, arguments)
