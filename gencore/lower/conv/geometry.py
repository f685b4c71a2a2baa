"""A pass of a convolution as its kernels see it: channels last, groups apart, and windows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from gencore.core.arithmetic import ceil_div
from gencore.core.tensor import Shape, View
from gencore.kernel import params
from gencore.kernel.params import Argument
from gencore.ops.convolution import Axis, Convolution, Pass
from gencore.ops.epilogue import Epilogue
from gencore.ops.problem import Precision


class Window(NamedTuple):
    """Along one axis, place `i` reads pixel `(i * stride + origin + tap * dilation) / phases`.

    A tap for which that is no whole number is skipped. Only the gradient for the input has phases,
    and it has no stride. Its taps run backwards through the filter.
    """

    places: int
    taps: int = 1
    stride: int = 1
    origin: int = 0
    dilation: int = 1
    phases: int = 1

    @classmethod
    def of(cls, axis: Axis, direction: Pass) -> Self:
        """Over dy for dgrad, otherwise over x."""
        if direction == "dgrad":
            origin = axis.before - axis.extent + 1
            return cls(axis.size, axis.taps, 1, origin, axis.dilation, axis.stride)
        return cls(axis.outputs, axis.taps, axis.stride, -axis.before, axis.dilation)

    @property
    def positions(self) -> int:
        """Places in the longest phase."""
        return ceil_div(self.places, self.phases)

    @property
    def corner(self) -> int:
        """The first source pixel that any phase reads."""
        return ceil_div(self.origin, self.phases)

    @property
    def lead(self) -> int:
        """A tap lies `(lead + tap * dilation) // phases` pixels into its window."""
        return (self.origin - 1) % self.phases

    @property
    def reach(self) -> int:
        """How far into its window the last tap lies."""
        return (self.lead + (self.taps - 1) * self.dilation) // self.phases

    @property
    def period(self) -> int:
        """From one tap of a phase to the next."""
        return self.phases // math.gcd(self.phases, self.dilation)


@dataclass(frozen=True)
class Geometry:
    """The tensors of one pass.

    Pixels are (1, images, spatial..., groups, channels). For fprop and dgrad the filters are
    (1, groups, taps..., outputs, inputs) and the epilogue runs over (1, 1, groups, images,
    spatial..., outputs). For wgrad it runs over (1, 1, groups, filters, taps..., channels).
    """

    name: str
    direction: Pass
    windows: tuple[Window, ...]
    source: View  # The pixels that the windows move over.
    other: View  # The filters, or for wgrad the pixels of dy.
    epilogue: Epilogue
    precision: Precision

    @classmethod
    def of(cls, problem: Convolution, operands: tuple[View, View], epilogue: Epilogue) -> Self:
        """Leaves out the spatial axes along which nothing happens."""
        direction, groups = problem.direction, problem.groups
        axes = [axis for axis in problem.axes if axis != Axis(1, 1)] or [Axis(1, 1)]
        kept = [2 + i for i, axis in enumerate(problem.axes) if axis != Axis(1, 1)] or [2]
        spatial = range(3, 3 + len(axes))

        def arranged(grouped: int, order: Sequence[int], ones: int) -> Callable[[View], View]:
            def arrange(view: View) -> View:
                sizes = [*view.shape[:2], *(view.shape[axis] for axis in kept)]
                sizes[grouped : grouped + 1] = groups, sizes[grouped] // groups
                view = view.reshaped(tuple(sizes)).permute(order)
                return view.broadcast_to((1,) * ones + view.shape)

            return arrange

        pixels = arranged(1, (0, *spatial, 1, 2), 1)
        if direction == "wgrad":
            other, result = pixels, arranged(0, (0, 1, *spatial, 2), 2)
        else:
            other = arranged(0, (0, *spatial, *((1, 2) if direction == "fprop" else (2, 1))), 1)
            result = arranged(1, (1, 0, *spatial, 2), 2)
        windows, source = [Window.of(axis, direction) for axis in axes], pixels(operands[0])
        for number, (places, taps, stride, origin, *_) in enumerate(windows[:-1]):
            is_inside = origin == 0 and (places - 1) * stride < source.shape[2 + number]
            if taps == 1 and stride > 1 and is_inside:  # The rows between need never be packed.
                source = source.narrow(2 + number, 0, places, stride)
                windows[number] = Window(places)
        return cls(
            f"conv{len(problem.axes)}d_{direction}",
            direction,
            tuple(windows),
            source,
            other(operands[1]),
            epilogue.map_views(result),
            problem.precision,
        )

    @property
    def groups(self) -> int:
        """Convolutions that are apart."""
        return self.source.shape[-2]

    @property
    def images(self) -> int:
        """The batch."""
        return self.source.shape[1]

    @property
    def inputs(self) -> int:
        """A group's channels in the source."""
        return self.source.shape[-1]

    @property
    def outputs(self) -> int:
        """A group's channels on the other side of the filters."""
        return self.other.shape[-1 if self.direction == "wgrad" else -2]

    @property
    def taps(self) -> int:
        """All of a filter's."""
        return math.prod(window.taps for window in self.windows)

    @property
    def phases(self) -> int:
        """Along all axes together."""
        return math.prod(window.phases for window in self.windows)

    @property
    def is_pointwise(self) -> bool:
        """Whether each window is its own pixel."""
        return self.windows == tuple(map(Window, self.source.shape[2:-2]))

    @property
    def pixels_are_fastest(self) -> bool:
        """Whether the result of fprop or dgrad runs along its pixels, as NCHW does."""
        group_step, *pixel_steps, channel_step = self.epilogue.leading_view.strides[2:]
        return any(0 < abs(step) < abs(channel_step or group_step) for step in pixel_steps)

    def flipped_filters(self) -> View:
        """The filters with their taps in the windows' order."""
        view = self.other
        for axis, window in enumerate(self.windows if self.direction == "dgrad" else (), 2):
            view = view.narrow(axis, window.taps - 1, window.taps, -1)
        return view


def with_axes_merged(view: View, first: int, sizes: Shape, count: int) -> View:
    """`count` axes from `first` on, reshaped to `sizes`."""
    return view.reshaped((*view.shape[:first], *sizes, *view.shape[first + count :]))


def source_arguments(source: View, windows: Sequence[Window]) -> list[Argument]:
    """What map/source.cuh reads, for pixels (images, spatial..., channels)."""
    return [
        params.pointer("source", source, "the pixels that the windows move over"),
        params.long("source_strides", source.strides, "their strides, in elements"),
        params.integer("source_sizes", source.shape[1:-1], "pixels along each spatial axis"),
        params.divisor("source_taps", [w.taps for w in windows], "taps along each"),
        params.divisor("source_phases", [w.phases for w in windows], "places for each pixel"),
        params.integer("source_steps", [w.stride for w in windows], "from window to window"),
        params.integer("source_dilations", [w.dilation for w in windows], "from tap to tap"),
        params.integer("source_leads", [w.lead for w in windows], "tap 0's place in its window"),
        params.integer("source_corner", [w.corner for w in windows], "the first window's pixel"),
    ]
