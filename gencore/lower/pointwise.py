"""An epilogue on its own, or as the finish of a split product."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from gencore.core.arithmetic import ceil_div, round_up
from gencore.core.tensor import VECTOR_BYTES, View
from gencore.kernel import params
from gencore.kernel.epilogue import describe, vector_width
from gencore.kernel.launch import Launch
from gencore.kernel.pointwise import PointwiseSpec
from gencore.kernel.target import Target
from gencore.lower import space
from gencore.lower.reduce import lower_reductions, through_memory
from gencore.ops.epilogue import Epilogue

_PASSES = 4
_MAX_UNROLLED_STEPS = 64
_MAX_ELEMENTS = 2**30


def lower_pointwise(
    epilogue: Epilogue, target: Target, partials: View | None = None
) -> list[Launch]:
    """Runs `epilogue`. Its `Sum` is that of `partials` along their extra first axis, or zero."""
    if not all(epilogue.shape):
        return []
    if epilogue.reductions and epilogue.triangle:
        storing, reducing = through_memory(epilogue)
        return lower_pointwise(storing, target, partials) + lower_pointwise(reducing, target)
    slices = space.Slices(partials) if partials else None
    if epilogue.reductions:
        return lower_reductions(epilogue, target, slices)
    pieces = _pieces(*space.canonical(epilogue, slices))
    return [_launch(*_tiled(*piece), slices, target) for piece in pieces]


def _pieces(epilogue: Epilogue, others: list[View]) -> Iterator[tuple[Epilogue, list[View]]]:
    """Cuts an index space that 32 bits cannot count."""
    shape = epilogue.shape
    free = shape[:-2] if epilogue.triangle else shape
    counts = [max(1, _MAX_ELEMENTS // math.prod(shape[axis + 1 :])) for axis in range(len(free))]
    for starts in itertools.product(
        *(range(0, size, n) for size, n in zip(free, counts, strict=True))
    ):

        def cut(view: View, starts: tuple[int, ...] = starts) -> View:
            for axis, start in enumerate(starts):
                view = view.narrow(axis, start, min(counts[axis], shape[axis] - start))
            return view

        yield space.changed(epilogue, others, cut)


def _tiled(epilogue: Epilogue, others: list[View]) -> tuple[Epilogue, list[View]]:
    """If an input is transposed, gives each warp a tile, so that it uses whole sectors of both."""
    *outer, columns = epilogue.shape
    crossing = (
        axis
        for load in epilogue.loads
        for axis, step in enumerate(load.view.strides[:-1])
        if step == 1 and abs(load.view.strides[-1]) > 1
    )
    axis = next(crossing, None)
    if axis is None or epilogue.triangle:
        return epilogue, others
    width = vector_width(epilogue, may_narrow=True)
    is_narrowed = width > vector_width(epilogue)  # More lanes then go along a row.
    tall = math.gcd(outer[axis], 8 if is_narrowed else 16)
    wide = math.gcd(columns, max(2 * width, 8))
    shape = (*outer[:axis], outer[axis] // tall, tall, *outer[axis + 1 :], columns // wide, wide)
    order = [*range(axis + 1), *range(axis + 2, len(shape) - 1), axis + 1, len(shape) - 1]
    if min(tall, wide) < 4:
        return epilogue, others
    return space.changed(epilogue, others, lambda view: view.reshaped(shape).permute(order))


def _sharers(slices: int, vectors: int, target: Target) -> int:
    """A lane has eight slices in flight. More lanes shorten the wait while the GPU has room."""
    room = target.sm_count * 1024 // vectors
    return max(n for n in (1, 2, 4, 8, 16) if n == 1 or (slices > 4 * n and n <= room))


def _launch(
    epilogue: Epilogue, others: list[View], slices: space.Slices | None, target: Target
) -> Launch:
    width = point_width = vector_width(epilogue, may_narrow=not slices)
    if epilogue.triangle:  # Only the slices are read in vectors, and their rows are padded for it.
        width, point_width = VECTOR_BYTES // others[0].dtype.size_bytes if others else 1, 1
        others = [
            replace(view, shape=(*view.shape[:-1], round_up(view.shape[-1], width)))
            for view in others
        ]
    epilogue_spec, arguments = describe(epilogue, space.sum_dtype(epilogue), point_width)
    sizes = (*epilogue.shape[:-1], ceil_div(epilogue.shape[-1], width))
    arguments.append(params.divisor("sizes", sizes, "vectors along each axis"))
    arguments.append(params.integer("vectors", math.prod(sizes), "the number of vectors"))
    access, slice_arguments = slices.bind(others[0], width) if slices else (None, [])
    is_heavy = slices or len(epilogue.steps) > _MAX_UNROLLED_STEPS or len(epilogue.loads) > 8
    passes = 1 if is_heavy else _PASSES
    sharers = _sharers(slices.count, math.prod(sizes), target) if slices else 1
    blocks = ceil_div(math.prod(sizes) * sharers, PointwiseSpec.threads * passes)
    spec = PointwiseSpec(epilogue_spec, width, passes, access, sharers)
    launch = Launch.of(spec, target.arch, blocks, arguments + slice_arguments)
    return launch.spread(target) if slices else launch
