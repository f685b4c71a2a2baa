"""An epilogue on its own, or as the finish of a split product."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import F32
from gencore.core.tensor import View, merged_shape
from gencore.kernel import params
from gencore.kernel.epilogue import Access, describe, vector_width
from gencore.kernel.launch import Launch
from gencore.kernel.pointwise import PointwiseSpec
from gencore.kernel.target import Target
from gencore.ops.epilogue import Epilogue, Sum

_PASSES = 4
_MAX_ELEMENTS = 2**30


def lower_pointwise(
    epilogue: Epilogue, target: Target, partials: View | None = None
) -> list[Launch]:
    """Runs `epilogue`. Its `Sum` is that of `partials` along their extra first axis, or zero."""
    if not all(epilogue.shape):
        return []
    if partials is None:
        return [_launch(piece, target) for piece, _ in _pieces(*_canonical(epilogue, []))]
    slices, stride = partials.shape[0], partials.strides[0]
    first = replace(partials, shape=partials.shape[1:], strides=partials.strides[1:])
    return [
        _launch(
            piece,
            target,
            replace(view, shape=(slices, *view.shape), strides=(stride, *view.strides)),
        )
        for piece, (view,) in _pieces(*_canonical(epilogue, [first]))
    ]


def _canonical(epilogue: Epilogue, others: list[View]) -> tuple[Epilogue, list[View]]:
    """Axes in the order of the first output's memory, merged where every view allows."""
    rank = len(epilogue.shape)
    free = rank - 2 if epilogue.triangle else rank
    steps = epilogue.views[0].strides
    order = [*sorted(range(free), key=lambda axis: -abs(steps[axis])), *range(free, rank)]
    shape = merged_shape(epilogue.views + others, order[:free]) + epilogue.shape[free:] or (1,)

    def change(view: View) -> View:
        return view.permute(order).reshaped(shape)

    return epilogue.map_views(change), [change(view) for view in others]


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

        yield epilogue.map_views(cut), [cut(view) for view in others]


def _launch(epilogue: Epilogue, target: Target, partials: View | None = None) -> Launch:
    width = 1 if epilogue.triangle else vector_width(epilogue)
    sum_dtype = next((step.dtype for step in epilogue.steps if isinstance(step, Sum)), F32)
    epilogue_spec, arguments = describe(epilogue, sum_dtype, width)
    sizes = (*epilogue.shape[:-1], epilogue.shape[-1] // width)
    arguments.append(params.divisor("sizes", sizes, "vectors along each axis"))
    arguments.append(params.integer("vectors", math.prod(sizes), "the number of vectors"))
    access = None
    if partials is not None:
        access = Access.of("partials", partials, width)
        arguments += [
            params.pointer("partials", partials, "each slice's sums"),
            params.long("partials_strides", partials.strides[1:], "a slice's strides, in elements"),
            params.long("slice_stride", partials.strides[0], "from one slice to the next"),
            params.integer("slices", partials.shape[0], "the number of slices"),
        ]
    spec = PointwiseSpec(epilogue_spec, width, 1 if access else _PASSES, access)
    return Launch.of(
        spec, target.arch, ceil_div(math.prod(sizes), spec.threads * spec.passes), arguments
    )
