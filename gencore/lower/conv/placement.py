"""Where the rows and columns of a matrix lie in an index space of many axes."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from gencore.core.arithmetic import round_up
from gencore.core.tensor import Shape
from gencore.kernel import params
from gencore.kernel.convolution import Digit, DigitMap
from gencore.kernel.parts import Bound


class Panels(NamedTuple):
    """How wgrad's columns are dealt out: `line` of a tap's `channels`, for `taps` taps in turn."""

    taps: int
    line: int
    channels: int

    @property
    def pitch(self) -> int:
        """Places for a tap's channels. The last may be holes."""
        return round_up(self.channels, self.line)


@dataclass(frozen=True)
class Placement:
    """Digits come slowest first. A point past either end of a bounded axis is a hole."""

    rows: tuple[Digit, ...]
    columns: tuple[Digit, ...]
    bounded: tuple[tuple[int, int], ...] = ()  # Each such axis, and where its digits count from.
    phased: tuple[int, ...] = ()  # The axes to which a tile's phase adds, slowest first.
    panels: Panels | None = None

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
        count = math.prod(digit.size for digit in self.columns)
        return count // self.panels.channels * self.panels.pitch if self.panels else count

    def with_row_pitch(self, pitch: int) -> Self:
        """With `pitch` values for the fastest digit of a row, the last of them holes."""
        *outer, last = self.rows
        bounded = tuple({last.axis: 0, **dict(self.bounded)}.items())
        return replace(self, rows=(*outer, last._replace(size=pitch)), bounded=bounded)

    def output_map(self, shape: Shape) -> Bound:
        """Defines `output_index` over an index space of `shape`."""
        arguments = [
            params.integer("rows", self.row_count, "M"),
            params.integer("columns", self.column_count, "N"),
        ]
        for name, digits in (("row", self.rows[::-1]), ("column", self.columns[::-1])):
            sizes, steps = [digit.size for digit in digits], [digit.step for digit in digits]
            arguments.append(params.divisor(f"{name}_digits", sizes, f"the digits of a {name}"))
            arguments.append(params.integer(f"{name}_steps", steps, "how far each of them moves"))
        if self.bounded:
            axes, origins = zip(*self.bounded, strict=True)
            limits = [shape[axis] for axis in axes]
            arguments.append(params.integer("origins", origins, "where each bounded axis starts"))
            arguments.append(params.integer("limits", limits, "the size of each bounded axis"))
        if panels := self.panels:
            arguments.append(params.integer("tap_channels", panels.channels, "channels of a tap"))
            arguments.append(params.divisor("tap_pitch", panels.pitch, "places for them"))
        part = DigitMap(
            tuple(digit.without_sizes(len(shape)) for digit in reversed(self.rows)),
            tuple(digit.without_sizes(len(shape)) for digit in reversed(self.columns)),
            self.phased[::-1],
            tuple(axis for axis, _ in self.bounded),
            panels and (panels.taps, panels.line),
        )
        return Bound(part, arguments)
