"""Results that a kernel would scatter one element at a time are computed channels-last first."""

import math
from dataclasses import replace

from gencore.core.tensor import TensorSpec, View, contiguous_strides
from gencore.ops.convolution import Convolution
from gencore.ops.epilogue import Epilogue
from gencore.ops.problem import Problem

_FEWEST_ELEMENTS = 2**17  # Fewer are scattered in less time than another launch takes.
_FEWEST_PHASED_ELEMENTS = 2**21
_MOST_PHASED_TERMS = 896  # Of an average sum. Longer ones hide the scattering.
_FEWEST_CHANNELS = 32


def through_channels_last(problem: Problem, epilogue: Epilogue) -> tuple[Epilogue, Epilogue] | None:
    """The epilogue storing to scratch memory, and the copy from there, if that would be quicker.

    In a weight gradient a tile's columns are the channels of one tap, and in a strided dgrad they
    are the pixels of one phase. So the tile's own stores would each fill a sliver of a cache line.
    """
    if not isinstance(problem, Convolution) or len(epilogue.stores) != 1 or epilogue.reductions:
        return None
    is_phased = problem.direction == "dgrad" and problem.axes[-1].stride > 1
    mean_terms = problem.w_shape[0] * math.prod(x.taps / x.stride for x in problem.axes)
    is_short = mean_terms <= _MOST_PHASED_TERMS
    if problem.direction != "wgrad" and not (is_phased and is_short and problem.groups == 1):
        return None
    (store,), shape = epilogue.stores, epilogue.shape
    fewest = _FEWEST_PHASED_ELEMENTS if is_phased else _FEWEST_ELEMENTS
    is_large = math.prod(shape) >= fewest and shape[1] >= _FEWEST_CHANNELS
    if not is_large or 1 not in store.view.strides[2:]:
        return None
    strides = contiguous_strides(shape, (0, *range(2, len(shape)), 1))
    scratch = View.of("channels-last gradient", TensorSpec(shape, store.view.dtype, strides))
    return replace(epilogue, stores=(replace(store, view=scratch),)), Epilogue.copy(
        scratch, store.view
    )
