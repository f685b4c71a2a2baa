"""The three passes of a convolution, with the shapes of PyTorch's."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, NoReturn, Self

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import DType
from gencore.core.errors import InvalidProblemError, UnsupportedError
from gencore.core.tensor import Shape
from gencore.ops.problem import Precision, Problem

Pass = Literal["fprop", "dgrad", "wgrad"]
PerAxis = int | Sequence[int]
Padding = int | Sequence[int | Sequence[int]]

_OPERANDS = {"fprop": ("x", "w"), "dgrad": ("dy", "w"), "wgrad": ("x", "dy")}
_MAX_LENGTH = 2**30  # Of a padded axis: sums of two coordinates then fit 32 bits.
_MAX_PIXELS = 2**31


class Axis(NamedTuple):
    """Output `i` sums the inputs `i * stride - before + tap * dilation`, those that exist."""

    size: int
    taps: int
    stride: int = 1
    before: int = 0
    after: int = 0
    dilation: int = 1

    @property
    def padded(self) -> int:
        """The input's size with its padding."""
        return self.before + self.size + self.after

    @property
    def extent(self) -> int:
        """From the filter's first tap to its last, both included."""
        return (self.taps - 1) * self.dilation + 1

    @property
    def outputs(self) -> int:
        """The output's size."""
        return (self.padded - self.extent) // self.stride + 1


@dataclass(frozen=True)
class Convolution(Problem):
    """One pass of y = conv(x, w). Of x, w and y it takes two and gives the third."""

    direction: Pass
    given_shape: Shape | None  # The result's shape for a gradient, which the operands leave open.
    stride: Shape
    padding: tuple[tuple[int, int], ...]
    dilation: Shape
    groups: int

    @classmethod
    def of(
        cls,
        direction: Pass,
        shapes: tuple[Shape, Shape],
        dtypes: tuple[DType, DType],
        given_shape: Sequence[int] | None = None,
        *,
        precision: Precision = "default",
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
    ) -> Self:
        """From the arguments as a caller writes them."""
        name, rank = f"conv_{direction}", len(shapes[0]) - 2
        if not 1 <= rank <= 3 or len(shapes[1]) != rank + 2:
            first, second = _OPERANDS[direction]
            raise InvalidProblemError(
                f"{name}: {first} has shape {shapes[0]} and {second} has shape {shapes[1]}. Both "
                "need a batch or filter axis, a channel axis and the same 1, 2 or 3 spatial axes."
            )
        if direction != "fprop":
            what = f"{name}: {'input' if direction == 'dgrad' else 'weight'}_shape"
            given_shape = _integers(what, given_shape, rank + 2, 0, whole=True)
        sides = padding if isinstance(padding, tuple | list) else [padding] * rank
        if len(sides) != rank or isinstance(padding, str):
            raise InvalidProblemError(
                f"{name}: padding={padding!r} does not fit {rank} spatial axes. Pass an integer, "
                f"or for each axis an integer or a (before, after) pair, as in {[(0, 1)] * rank}."
            )
        pairs = (_integers(f"{name}: padding", side, 2, 0) for side in sides)
        return cls(
            shapes,
            dtypes,
            precision,
            direction,
            None if given_shape is None else tuple(given_shape),
            _integers(f"{name}: stride", stride, rank, 1),
            tuple((before, after) for before, after in pairs),
            _integers(f"{name}: dilation", dilation, rank, 1),
            _integers(f"{name}: groups", groups, 1, 1)[0],
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dtypes[0].kind == "complex":
            raise UnsupportedError(
                f"{self.name} does not take {self.dtypes[0]}. Convolve the real and imaginary "
                "parts separately."
            )
        self._check_channels()
        self._check_axes()
        dy = self.shapes[self.direction == "wgrad"]
        if self.direction != "fprop" and dy != self.y_shape:
            self._refuse(
                f"dy has shape {dy}, but an input of shape {self.x_shape} and filters of shape "
                f"{self.w_shape} give {self.y_shape} with {self._settings}. Pass the shapes and "
                "settings of the forward pass"
            )

    def _check_channels(self) -> None:
        channels, (filters, filter_channels) = self.x_shape[1], self.w_shape[:2]
        for count, what in ((channels, "input channels"), (filters, "filters")):
            if count % self.groups:
                self._refuse(
                    f"groups={self.groups} does not divide the {count} {what} (the input has shape "
                    f"{self.x_shape}, the filters {self.w_shape}). Choose a divisor of both counts"
                )
        if channels != filter_channels * self.groups:
            self._refuse(
                f"an input of shape {self.x_shape} has {channels} channels, so with "
                f"groups={self.groups} each filter needs {channels // self.groups}, but filters "
                f"of shape {self.w_shape} have {filter_channels}. Channels are axis 1 of both"
            )

    def _check_axes(self) -> None:
        for number, axis in enumerate(self.axes):
            if not axis.taps:
                self._refuse(f"filters of shape {self.w_shape} have no taps. Give each axis one")
            if axis.extent > axis.padded:
                self._refuse(
                    f"on spatial axis {number} the filter's {axis.taps} taps span {axis.extent} "
                    f"elements at dilation {axis.dilation}, but the input has {axis.size}, or "
                    f"{axis.padded} with its padding. Pad more, or use a smaller filter or dilation"
                )
            if axis.padded > _MAX_LENGTH:
                self._refuse(
                    f"spatial axis {number} has {axis.padded:,} elements with padding "
                    f"{axis.before, axis.after}, and the limit is {_MAX_LENGTH:,}. Pad less, or "
                    "divide the input"
                )
        if (pixels := math.prod(self.y_shape[2:])) > _MAX_PIXELS:
            self._refuse(
                f"with {self._settings} one image of the output has {pixels:,} pixels, and the "
                f"limit is {_MAX_PIXELS:,}. Pad less, or divide the input"
            )

    def _refuse(self, reason: str) -> NoReturn:
        raise InvalidProblemError(f"{self.name}: {reason}.")

    @property
    def _settings(self) -> str:
        return f"stride={self.stride}, padding={self.padding}, dilation={self.dilation}"

    @property
    def name(self) -> str:
        return f"conv_{self.direction}"

    @property
    def x_shape(self) -> Shape:
        """(images, channels, spatial...)."""
        return (
            self.given_shape if self.given_shape and self.direction == "dgrad" else self.shapes[0]
        )

    @property
    def w_shape(self) -> Shape:
        """(filters, channels of a group, taps...)."""
        return (
            self.given_shape if self.given_shape and self.direction == "wgrad" else self.shapes[1]
        )

    @cached_property
    def y_shape(self) -> Shape:
        """(images, filters, spatial...)."""
        return (self.x_shape[0], self.w_shape[0], *(axis.outputs for axis in self.axes))

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        """The spatial axes. A stride or dilation that is never stepped is as small as it can be."""
        settings = (self.x_shape[2:], self.w_shape[2:], self.stride, self.padding, self.dilation)
        axes = (
            Axis(size, taps, stride, *sides, dilation if taps > 1 else 1)
            for size, taps, stride, sides, dilation in zip(*settings, strict=True)
        )
        return tuple(
            a._replace(stride=min(a.stride, max(1, a.padded - a.extent + 1))) for a in axes
        )

    @property
    def shape(self) -> Shape:
        return self.given_shape or self.y_shape

    @property
    def terms(self) -> int:
        if not all(map(all, self.shapes)):
            return 0
        if self.direction == "fprop":
            return math.prod(self.w_shape[1:])
        if self.direction == "wgrad":
            return self.y_shape[0] * math.prod(self.y_shape[2:])
        taps = (ceil_div(a.taps * math.gcd(a.stride, a.dilation), a.stride) for a in self.axes)
        return self.w_shape[0] // self.groups * math.prod(taps)

    @property
    def flops(self) -> int:
        return math.prod(self.y_shape) * math.prod(self.w_shape[1:]) * self.flops_per_term


def _integers(what: str, given: Any, count: int, least: int, *, whole: bool = False) -> Shape:
    """`count` integers. Unless it must be `whole`, one integer stands for them all."""
    is_list = isinstance(given, tuple | list)
    try:
        values = tuple(map(operator.index, given if is_list or whole else [given] * count))
    except TypeError:
        values = ()
    if len(values) != count or min(values) < least:
        form = f"{count} integers" if whole else "an integer" + f", or {count}," * (count > 1)
        raise InvalidProblemError(
            f"{what} has the value {given!r}. Pass {form} of {least} or more."
        )
    return values
