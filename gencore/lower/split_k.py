"""Deterministic split-K: each slice stores its sums, and `finish` adds them in a fixed order."""

import math
from collections.abc import Callable
from dataclasses import replace

from gencore.core.arithmetic import ceil_div, round_up
from gencore.core.dtypes import S32, DType
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import VECTOR_BYTES, TensorSpec, View
from gencore.kernel.config import SplitK
from gencore.kernel.launch import Launch
from gencore.kernel.target import Target
from gencore.lower.pointwise import lower_pointwise
from gencore.lower.product import Product
from gencore.lower.rates import RATES
from gencore.ops.epilogue import Epilogue, Store, Sum

MAX_PARTIALS_BYTES = 64 * 2**20
_FEWEST_REDUCING_STEPS = 256  # Reducing after a split can take two launches more, not one.
MAX_S32_TERMS = (2**31 - 1) // 128**2


def slice_counts(
    product: Product,
    sum_dtype: DType,
    tiles: int,
    steps: int,
    tile_k: int,
    slots: int,
    pinned: SplitK | None,
    room_bytes: int,
) -> list[int]:
    """The slice counts worth estimating when the GPU runs `slots` tiles at once.

    `room_bytes` is what is left of the product's workspace budget.
    """
    if pinned == "stream":
        return []
    fewest = 1
    if sum_dtype is S32 and product.terms > MAX_S32_TERMS:
        # A tapered square rounds its slice to whole turns of the segments.
        turn = len(product.a.segments) if product.diagonal_items else 1
        fewest = ceil_div(steps, MAX_S32_TERMS // (tile_k * turn) * turn)
    if pinned is not None:
        if pinned < fewest:
            raise UnsupportedError(
                f"A sum of {product.terms:,} int8 products can overflow 32 bits in "
                f"split_k={pinned} slices. Use split_k >= {fewest}, or leave it out."
            )
        return [pinned]
    slice_bytes = math.prod(product.epilogue.shape) * sum_dtype.size_bytes
    most = min(steps // 4, min(room_bytes, MAX_PARTIALS_BYTES) // slice_bytes)
    if product.epilogue.reductions and steps < _FEWEST_REDUCING_STEPS:
        return [fewest]
    filling = (min(waves * slots // tiles, most) for waves in (1, 2, 3))
    return sorted({fewest, *(count for count in filling if count > fewest)})


def finish_ns(product: Product, sum_dtype: DType, slices: int) -> float:
    """What splitting adds: a launch, and the partial sums' trip through L2."""
    if slices == 1:
        return 0
    sums = math.prod(product.epilogue.shape)
    triangle = product.epilogue.triangle
    singly_ns = sums * (1 + triangle.mirror) / RATES.triangle_elements if triangle else 0
    partials_ns = slices * (RATES.slice_ns + sums * sum_dtype.size_bytes / RATES.partial_bytes)
    return RATES.finish_ns + partials_ns + singly_ns


def split(
    product: Product,
    sum_dtype: DType,
    slices: int,
    target: Target,
    main: Callable[[Product], list[Launch]],
) -> list[Launch]:
    """The `main` launches over `slices` parts of K, and the finish if there are several."""
    if slices == 1:
        return main(product)
    *outer, columns = product.epilogue.shape[1:]
    pitch = round_up(columns, VECTOR_BYTES // sum_dtype.size_bytes) if columns > 1 else 1
    padded = View.of("partial sums", TensorSpec((slices, *outer, pitch), sum_dtype))
    partials = padded.narrow(-1, 0, columns)
    triangle = product.epilogue.triangle and replace(product.epilogue.triangle, mirror=False)
    store_sums = Epilogue((Sum(sum_dtype),), (Store(0, partials),), triangle)
    stacked = replace(
        partials,
        shape=(slices, 1, *partials.shape[1:]),
        strides=(partials.strides[0], 0, *partials.strides[1:]),
    )
    return [
        *main(replace(product, epilogue=store_sums)),
        *lower_pointwise(product.epilogue, target, stacked),
    ]
