"""Rewrites a convolution with few channels as one with enough of them for the tensor cores."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from gencore.core.arithmetic import ceil_div, round_up
from gencore.core.tensor import TensorSpec, View, merged_shape
from gencore.kernel import params
from gencore.kernel.convolution import Digit
from gencore.kernel.gather import GatherSpec
from gencore.kernel.launch import Launch
from gencore.kernel.target import Target
from gencore.lower.conv.geometry import Geometry, Window, with_axes_merged
from gencore.lower.conv.placement import Placement

_WANTED_OUTPUTS = 48  # Fewer columns leave an instruction waiting for its rows.
_MOST_ROWS = 4
_PITCH = 16  # The depth of one instruction.
_THREADS_PER_SM = 2048


@dataclass(frozen=True)
class Gather:
    """A new matrix, whose rows and columns `placement` finds in `source`. Holes become zeros."""

    source: View
    placement: Placement

    @cached_property
    def matrix(self) -> View:
        """The result. Zeros fill up each row."""
        shape = (self.placement.row_count, round_up(self.placement.column_count, _PITCH))
        return View.of("folded operand", TensorSpec(shape, self.source.dtype))

    def launch(self, target: Target) -> Launch:
        """Fills `matrix`."""
        (rows, pitch), source = self.matrix.shape, self.source
        output_map = self.placement.output_map(source.shape)
        spec = GatherSpec(source.dtype, len(source.shape), output_map.part)
        vectors = pitch // spec.width
        pass_rows = min(rows, ceil_div(_THREADS_PER_SM * target.sm_count, vectors))
        reach = sum(d.size * abs(d.step * source.strides[d.axis]) for d in self.placement.columns)
        params.check_index("the bytes that a folded pixel spans", reach * source.dtype.size_bytes)
        arguments = [
            params.pointer("source", source, "the tensor"),
            params.long("source_strides", source.strides, "its strides, in elements"),
            params.pointer("matrix", self.matrix, "the result", written=True),
            params.divisor("line_vectors", vectors, "vectors in one of its rows"),
            params.integer("pass_rows", pass_rows, "from a thread's row to its next"),
        ]
        blocks = ceil_div(pass_rows * vectors, spec.threads)
        return Launch.of(spec, target.arch, blocks, output_map.arguments + arguments)


@dataclass(frozen=True)
class Folded:
    """Another convolution, and where its results lie in the index space of its epilogue.

    For fprop and dgrad a row's last digit counts along the last spatial axis. For wgrad the columns
    count taps, then the source's channels.
    """

    geometry: Geometry
    placement: Placement
    gathers: tuple[Gather, ...] = ()
    true: Geometry | None = None  # The convolution that was asked for, if zero weights were added.


def unfolded(geometry: Geometry) -> Folded:
    """The convolution as it is."""
    epilogue, rank = geometry.epilogue, len(geometry.epilogue.shape)
    if geometry.direction == "wgrad":
        return Folded(geometry, Placement.dense(epilogue.shape, 4))
    sizes = merged_shape(epilogue.views, range(3, rank - 2)) or (1,)
    epilogue = epilogue.map_views(lambda view: with_axes_merged(view, 3, sizes, rank - 5))
    placement = Placement.dense(epilogue.shape, len(epilogue.shape) - 1)
    return Folded(replace(geometry, epilogue=epilogue), placement)


def fold_groups(geometry: Geometry, count: int) -> Folded:
    """Each `count` groups become one, with block-diagonal filters."""
    blocks, inputs, outputs = geometry.groups // count, geometry.inputs, geometry.outputs

    def joined(view: View) -> View:
        return view.reshaped((*view.shape[:-2], blocks, count * view.shape[-1]))

    source, rank = joined(geometry.source), len(geometry.epilogue.shape)
    if geometry.direction == "wgrad":
        # Every pair of groups in a block is computed. Only a group with itself is stored.
        epilogue = geometry.epilogue.map_views(lambda v: with_axes_merged(v, 2, (blocks, count), 1))
        *taps, channel = Placement.dense(epilogue.shape, 5).columns
        rows: tuple[Digit, ...] = (Digit(count, 3, sign=1), Digit(outputs, 4))
        placement = Placement(rows, (*taps, Digit(count, 1, 0, -1), channel), ((1, 0),))
        folded = replace(geometry, source=source, other=joined(geometry.other), epilogue=epilogue)
        return Folded(folded, placement)

    def by_block(view: View) -> View:
        view = joined(view.permute((0, 1, *range(3, rank - 1), 2, -1)))
        return view.permute((0, 1, -2, *range(2, rank - 2), -1))

    filters = _for_gathering(geometry.flipped_filters())
    taps = [Digit(window.taps, 3 + axis) for axis, window in enumerate(geometry.windows)]
    rows = (Digit(blocks, 2, count), *taps, Digit(count, 2, sign=1), Digit(outputs, -2))
    gather = Gather(
        filters, Placement(rows, (Digit(count, 1, 0, -1), Digit(inputs, -1)), ((1, 0),))
    )
    shape = (1, blocks, *(tap.size for tap in taps), count * outputs, count * inputs)
    other = gather.matrix.narrow(-1, 0, count * inputs).reshaped(shape)
    epilogue = geometry.epilogue.map_views(by_block)
    folded = replace(geometry, direction="fprop", source=source, other=other, epilogue=epilogue)
    return Folded(folded, Placement.dense(epilogue.shape, rank - 1), (gather,), geometry)


def _for_gathering(view: View) -> View:
    """With a second axis of size 1 in front, as `Placement` has it."""
    return view.broadcast_to((1, *view.shape))


def fold_pixels(geometry: Geometry) -> Folded:
    """fprop or wgrad of one group, over a padded copy of x whose channels span a stride."""
    source, inputs = _for_gathering(geometry.source), geometry.inputs
    windows, places, taps, within, origins = [], [], [], [], []
    for axis, window in enumerate(geometry.windows, 3):
        step = window.stride if window.dilation == 1 else 1
        count = ceil_div(window.taps, step)
        windows.append(Window(window.places, count, window.stride // step, 0, window.dilation))
        size = (window.places - 1) * windows[-1].stride + windows[-1].reach + 1
        places.append(Digit(size, axis, step))
        taps.append(Digit(count, axis, step))
        within.append(Digit(min(step, window.taps), axis))
        origins.append((axis, window.origin))
    channels, images = (*within, Digit(inputs, -1)), Digit(geometry.images, 2)
    pixels = Gather(source, Placement((images, *places), channels, tuple(origins)))
    pitch, in_filter = pixels.matrix.shape[-1], tuple((axis, 0) for axis, _ in origins)
    x = pixels.matrix.reshaped((1, geometry.images, *(place.size for place in places), 1, pitch))
    folded = replace(geometry, windows=tuple(windows), source=x)
    if geometry.direction == "wgrad":  # Its index space has the taps one axis later.
        columns = tuple(d._replace(axis=d.axis + 1) for d in (*taps, *within))
        bounded = tuple((axis + 1, 0) for axis, _ in origins)
        placement = Placement((Digit(geometry.outputs, 3),), (*columns, Digit(inputs, -1)), bounded)
        return Folded(folded, placement, (pixels,))
    rows = (*taps, Digit(geometry.outputs, -2))
    filters = Gather(_for_gathering(geometry.other), Placement(rows, channels, in_filter))
    other = filters.matrix.reshaped((1, 1, *(digit.size for digit in rows), pitch))
    has_zeros = math.prod(digit.size for digit in (*taps, *within)) > geometry.taps
    shape = geometry.epilogue.shape
    return Folded(
        replace(folded, other=other),
        Placement.dense(shape, len(shape) - 1),
        (pixels, filters),
        geometry if has_zeros else None,
    )


def fold_places(geometry: Geometry) -> Folded:
    """dgrad of one group, or fprop with stride 1: neighbouring places become output channels.

    Those are the phases and, while there are few channels, more rows. Each gets zero weights for
    the taps that only the others have.
    """
    windows, taps, within, tap_origins = [], [], [], []
    rows, columns, origins = [Digit(geometry.images, 3)], [], []
    more_rows = max(1, min(_MOST_ROWS, _WANTED_OUTPUTS // (geometry.phases * geometry.outputs)))
    for axis, window in enumerate(geometry.windows, 3):
        stride = more_rows if axis == len(geometry.windows) + 1 and window.dilation == 1 else 1
        step, count = window.phases * stride, ceil_div(window.taps, window.phases) + stride - 1
        places = ceil_div(window.places + window.lead, step)
        windows.append(Window(places, count, stride, window.corner, window.dilation))
        taps.append(Digit(count, axis, window.phases))
        within.append(Digit(step, axis, -1))
        tap_origins.append((axis, window.phases - 1))
        rows.append(Digit(places, axis + 1, step))
        columns.append(Digit(step, axis + 1))
        origins.append((axis + 1, -window.lead))
    lines, inputs = (*taps, *within, Digit(geometry.outputs, -2)), geometry.inputs
    placement = Placement(lines, (Digit(inputs, -1),), tuple(tap_origins))
    filters = Gather(_for_gathering(geometry.flipped_filters()), placement)
    outputs = math.prod(digit.size for digit in within) * geometry.outputs
    shape = (1, 1, *(tap.size for tap in taps), outputs, inputs)
    other = filters.matrix.narrow(-1, 0, inputs).reshaped(shape)
    has_zeros = math.prod(digit.size for digit in taps) * geometry.phases > geometry.taps
    return Folded(
        replace(geometry, direction="fprop", windows=tuple(windows), other=other),
        Placement(tuple(rows), (*columns, Digit(geometry.outputs, -1)), tuple(origins)),
        (filters,),
        geometry if has_zeros else None,
    )
