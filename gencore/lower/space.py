"""The index space of a kernel that runs an epilogue on its own."""

from collections.abc import Callable
from dataclasses import replace

from gencore.core.dtypes import F32, DType
from gencore.core.tensor import View, merged_shape
from gencore.kernel import params
from gencore.kernel.epilogue import Access
from gencore.kernel.params import Argument
from gencore.ops.epilogue import Epilogue, Sum


class Slices:
    """The slices of a split product: the first one, and how the others follow it in memory."""

    def __init__(self, stacked: View) -> None:
        self.count, self.stride = stacked.shape[0], stacked.strides[0]
        self.first = replace(stacked, shape=stacked.shape[1:], strides=stacked.strides[1:])

    def bind(self, first: View, width: int) -> tuple[Access, list[Argument]]:
        """What epilogue/slices.cuh.j2 needs, with `first` in the launch's index space."""
        stacked = replace(
            first, shape=(self.count, *first.shape), strides=(self.stride, *first.strides)
        )
        return Access.of("partials", stacked, width), [
            params.pointer("partials", stacked, "each slice's sums"),
            params.long("partials_strides", first.strides, "a slice's strides, in elements"),
            params.long("slice_stride", self.stride, "from one slice to the next"),
            params.integer("slices", self.count, "the number of slices"),
        ]


def canonical(epilogue: Epilogue, slices: Slices | None) -> tuple[Epilogue, list[View]]:
    """Axes in the order of the larger traffic's memory, merged where every view allows.

    The list holds the first slice, if there is one.
    """
    others = [slices.first] if slices else []
    rank = len(epilogue.shape)
    free = rank - 2 if epilogue.triangle else rank
    steps = (others[0] if slices and slices.count >= 4 else epilogue.leading_view).strides
    order = [
        *sorted(range(free), key=lambda axis: -abs(steps[axis]) or -(2**63)),
        *range(free, rank),
    ]
    shape = merged_shape(epilogue.views + others, order[:free]) + epilogue.shape[free:] or (1,)
    return changed(epilogue, others, lambda view: view.permute(order).reshaped(shape))


def changed(
    epilogue: Epilogue, others: list[View], change: Callable[[View], View]
) -> tuple[Epilogue, list[View]]:
    """Both over another index space."""
    return epilogue.map_views(change), [change(view) for view in others]


def sum_dtype(epilogue: Epilogue) -> DType:
    """The type of the epilogue's `Sum`."""
    return next((step.dtype for step in epilogue.steps if isinstance(step, Sum)), F32)
