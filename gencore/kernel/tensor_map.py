"""Tensor maps: how the copy engine (TMA) sees an array."""

from dataclasses import dataclass, replace

from gencore.core.tensor import VECTOR_BYTES, Shape, View

MAX_BOX = 256
"""The most elements that a box spans along one axis."""

IM2COL_BITS = {1: 16, 2: 8, 3: 5}
"""By the number of spatial axes, the bits of a corner (signed) and of a tap's offset."""

MAX_IM2COL_PIXELS = 1024
MAX_IM2COL_STRIDE = 8
_MAX_STRIDE_BYTES = 2**40


@dataclass(frozen=True)
class Im2col:
    """The window of an im2col map, per spatial axis, slowest first as the view's axes are.

    Base pixels run from `lower` to `size - 1 + upper`, `strides` apart.
    """

    lower: Shape
    upper: Shape
    strides: Shape


@dataclass(frozen=True)
class TensorMap:
    """A view of up to five axes whose last is contiguous, and the box that one copy moves.

    A tiled box has one size per axis of the view. An im2col box is (pixels, channels) of a view
    (images, spatial..., channels). Reads past an edge give zeros. Writes there are dropped, but
    along the last axis only in whole pieces of 16 bytes.
    The driver and the instructions list axes in the opposite order: fastest first.
    """

    view: View
    box: Shape
    swizzle_bytes: int  # 32, 64 or 128; 16 leaves the box as it is.
    im2col: Im2col | None = None
    rounds_to_tf32: bool = False  # Loads round float32 to nearest; wgmma alone would truncate.
    reads_ahead: bool = False  # Whether L2 fetches 256 bytes on a miss, rather than 128.


def as_copied(view: View) -> View:
    """The same bytes as elements that TMA knows, the widest of which has 8."""
    if view.dtype.size_bytes <= 8:
        return view
    shape, strides = (
        (*view.shape[:-1], 2 * view.shape[-1]),
        (*(2 * s for s in view.strides[:-1]), 1),
    )
    return replace(view, dtype=view.dtype.real, shape=shape, strides=strides)


def tma_can_address(view: View) -> bool:
    """Whether a tensor map can describe `view`."""
    return view.line_alignment_bytes() == VECTOR_BYTES and all(
        0 <= step * view.dtype.size_bytes < _MAX_STRIDE_BYTES for step in view.strides
    )
