"""The emulator's own encoding of tensor maps (arch/tma.cpp), within the driver's limits."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence

from gencore.core.errors import DeviceError
from gencore.core.tensor import VECTOR_BYTES
from gencore.kernel.params import TENSOR_MAP
from gencore.kernel.tensor_map import Im2col, TensorMap

_AXES = 5
_MAX_BOX_BYTES = 228 * 1024  # All the shared memory of an SM.
_FORMAT = "<8sQ5q4Q5H3H9h"
_NO_WINDOW = Im2col((0, 0, 0), (0, 0, 0), (1, 1, 1))


def encoder(tensor_map: TensorMap) -> Callable[[int], bytes]:
    """Gives the encoded map for an address."""
    if objection := next(_objections(tensor_map), None):
        raise DeviceError(f"Cannot encode {tensor_map}: {objection}.")
    view, window = tensor_map.view, tensor_map.im2col or _NO_WINDOW
    kind = b"im2col%d" % len(window.lower) if tensor_map.im2col else b"tiled"
    lacking = _AXES - len(view.shape)
    view = view.reshaped((view.shape[0], *(1,) * lacking, *view.shape[1:]))
    geometry = (
        *view.shape[::-1],
        *(step * view.dtype.size_bytes for step in view.strides[-2::-1]),
        *(*tensor_map.box[::-1], 1, 1, 1)[:_AXES],
        view.dtype.size_bytes,
        tensor_map.swizzle_bytes,
        tensor_map.rounds_to_tf32,
        *window.lower[::-1] + (0,) * lacking,
        *window.upper[::-1] + (0,) * lacking,
        *window.strides[::-1] + (1,) * lacking,
    )

    def encoded(address: int) -> bytes:
        if address % VECTOR_BYTES:
            raise DeviceError(
                f"Cannot encode {tensor_map}: its address {address:#x} is no multiple of 16."
            )
        return struct.pack(_FORMAT, kind, address, *geometry).ljust(TENSOR_MAP.size_bytes, b"\0")

    return encoded


def _objections(tensor_map: TensorMap) -> Iterator[str]:
    """What cuTensorMapEncodeTiled, cuTensorMapEncodeIm2col or the primitives would refuse."""
    view, box, swizzle_bytes = tensor_map.view, tensor_map.box, tensor_map.swizzle_bytes
    element_bytes = view.dtype.size_bytes
    pitches = [step * element_bytes for step in view.strides[:-1]]
    fewest_axes = 3 if tensor_map.im2col else _AXES
    yield from _outside("the number of axes", [len(view.shape)], fewest_axes, _AXES)
    yield from _outside("an element's bytes", [element_bytes], 1, 8)
    yield from _outside("a size", view.shape, 1, 2**32)
    yield from _outside("a stride in bytes", pitches, 0, 2**40 - 1)
    if any(pitch % VECTOR_BYTES for pitch in pitches):
        yield f"strides of {pitches} bytes are not all multiples of 16"
    if view.shape[-1] > 1 and view.strides[-1] != 1:
        yield "the last axis is not contiguous"
    if window := tensor_map.im2col:
        yield from _outside("the length of the box", [len(box)], 2, 2)
        yield from _outside("the number of pixels", box[:1], 1, 1024)
        yield from _outside("the number of channels", box[1:], 1, 256)
        yield from _window_objections(window, view.shape[1:-1])
    else:
        yield from _outside("the length of the box", [len(box)], _AXES, _AXES)
        yield from _outside("a side of the box", box, 1, 256)
    yield from _outside("the box's bytes", [math.prod(box) * element_bytes], 1, _MAX_BOX_BYTES)
    row_bytes = box[-1] * element_bytes
    if row_bytes % VECTOR_BYTES:
        yield f"a row of the box has {row_bytes} bytes, which is no multiple of 16"
    if swizzle_bytes not in (16, 32, 64, 128):
        yield f"there is no swizzle of {swizzle_bytes} bytes"
    if VECTOR_BYTES < swizzle_bytes < row_bytes:
        yield f"a row of the box has {row_bytes} bytes, more than the swizzle's {swizzle_bytes}"


def _window_objections(window: Im2col, sizes: Sequence[int]) -> Iterator[str]:
    lengths = [len(window.lower), len(window.upper), len(window.strides)]
    yield from _outside("the window's number of axes", lengths, len(sizes), len(sizes))
    limit = 2 ** (16 // len(sizes) - 1)  # The axes share 16 bits.
    yield from _outside("a corner", window.lower + window.upper, -limit, limit - 1)
    yield from _outside("the window's stride", window.strides, 1, 8)
    for size, lower, upper in zip(sizes, window.lower, window.upper, strict=True):
        if size + upper <= lower:
            yield f"corners {lower} and {upper} leave no base pixel on an axis of {size}"


def _outside(what: str, values: Sequence[int], least: int, most: int) -> Iterator[str]:
    allowed = least if least == most else f"from {least} to {most}"
    return (f"{what} is {v}, and must be {allowed}" for v in values if not least <= v <= most)
