"""Probes of the copy engine, and tensor maps at the limits of what the driver encodes."""

import math
import struct
from collections.abc import Iterator
from dataclasses import replace

from gencore.core.dtypes import F16, F32, F64, S8, DType
from gencore.core.tensor import Buffer, Shape, View, contiguous_strides
from gencore.kernel.tensor_map import Im2col, TensorMap
from probes.harness import IN, OUT, Probe, Spec, kernel_body, noise

_IMAGE_BYTES = 16384
_TENSOR_BYTES = 2**18
_ORIGIN = (0,) * 5


def probes() -> Iterator[tuple[str, Probe]]:
    """Each with its name. Shapes and coordinates are slowest first, as in a view."""
    yield from _tiled()
    yield from _im2col()
    yield "load rounded to tf32", _rounded()


def limits() -> Iterator[tuple[str, TensorMap]]:
    """Maps on either side of each limit, with their names."""
    box: Shape
    view = _view((2, 3, 4, 20, 64))
    tiled = TensorMap(view, (1, 1, 1, 8, 64), 128)
    for rows in (0, 256, 257):
        yield f"box of {rows} rows", replace(tiled, box=(1, 1, 1, rows, 64))
    for swizzle_bytes in (16, 32, 64, 128):
        for columns in (4, 8, 16, 32, 64, 72, 256, 264):
            box = (1, 1, 1, 8, columns)
            yield f"{columns} columns, swizzle {swizzle_bytes}", TensorMap(view, box, swizzle_bytes)
    for box in ((1, 1, 7, 256, 64), (1, 1, 8, 228, 64), (1, 1, 8, 229, 64), (1, 8, 8, 256, 64)):
        yield f"box of {box}", replace(tiled, box=box)
    for pitch in (0, 4, 8, 2**39 - 8, 2**39):
        yield f"pitch {pitch}", replace(tiled, view=replace(view, strides=(0, 0, 0, pitch, 1)))
    for size in (0, 2**32, 2**32 + 1):
        yield f"size {size}", replace(tiled, view=replace(view, shape=(2, 3, 4, size, 64)))

    window = Im2col((0, 0, 0), (0, 0, 0), (1, 1, 1))
    for box in ((1024, 64), (1025, 64), (8, 4), (8, 256), (8, 264), (1024, 256)):
        yield f"im2col box of {box}", TensorMap(view, box, 16, window)
    windows = [replace(window, lower=(0, 0, corner)) for corner in (-17, -16, 15, 16)]
    windows += [replace(window, upper=(0, 0, corner)) for corner in (-17, -16, 15, 16)]
    windows += [replace(window, upper=(corner, 0, 0)) for corner in (-2, -3, -4)]
    windows += [replace(window, strides=(1, stride, 1)) for stride in (0, 8, 9)]
    yield from ((str(each), TensorMap(view, (8, 64), 128, each)) for each in windows)
    for axes, limit in ((1, 32768), (2, 128)):
        view = _view((2, *(2 * limit,) * axes, 64))
        for corner in (-limit - 1, -limit, limit - 1, limit):
            window = Im2col((corner,) * axes, (corner,) * axes, (1,) * axes)
            yield str(window), TensorMap(view, (8, 64), 128, window)


def _tiled() -> Iterator[tuple[str, Probe]]:
    for verb, buffer in (("load", IN), ("store", OUT)):
        view = _view((2, 3, 4, 21, 136), buffer=buffer)
        for swizzle_bytes in (16, 32, 64, 128):
            tensor_map = TensorMap(view, (1, 2, 2, 12, swizzle_bytes // 2), swizzle_bytes)
            name = f"{verb} swizzle {swizzle_bytes}"
            yield name, _copy(tensor_map, (1, 1, 1, 3, 8))
            yield f"{name} off the pattern", _copy(tensor_map, _ORIGIN, offset_bytes=384)
            narrow = replace(tensor_map, box=(1, 1, 2, 11, max(swizzle_bytes // 4, 8)))
            yield f"{name} of narrow rows", _copy(narrow, _ORIGIN)
        yield f"{verb} of wide rows", _copy(TensorMap(view, (2, 1, 1, 5, 104), 16), _ORIGIN)
        tensor_map = TensorMap(view, (2, 2, 2, 8, 64), 128)
        yield f"{verb} over the far edges", _copy(tensor_map, (1, 2, 3, 17, 96))
        for axis in range(5):
            at = tuple(1024 * (other == axis) for other in range(5))
            yield f"{verb} wholly beyond axis {axis}", _copy(tensor_map, at)
        for dtype in (S8, F16, F32, F64):
            ragged = _view((1, 1, 1, 9, 64), dtype, buffer).narrow(-1, 0, 19)
            box = (1, 1, 1, 16, 32)
            yield f"{verb} ragged {dtype.short}", _copy(TensorMap(ragged, box, 16), _ORIGIN)
        single = _view((1, 3, 1, 1, 64), buffer=buffer)
        yield f"{verb} size-1 axes", _copy(TensorMap(single, (2, 2, 1, 8, 64), 128), _ORIGIN)

    view = _view((2, 3, 4, 21, 136))
    tensor_map = TensorMap(view, (2, 2, 2, 8, 64), 128)
    yield "load over the near edges", _copy(tensor_map, (-1, -1, -1, -3, -24))
    yield "load wholly before", _copy(tensor_map, (0, 0, 0, -100, 0))
    for strides in ((0, 0, 0, 136, 1), (136, 0, 272, 0, 1), (0, 0, 0, 0, 1), (8, 16, 24, 8, 1)):
        repeated = replace(tensor_map, view=replace(view, strides=strides))
        yield f"load strides {strides}", _copy(repeated, (0, 1, 3, 17, 8))
    for blocks in (1, 2, 3):
        yield f"multicast to {blocks:02b}", _copy(tensor_map, (0, 1, 2, 3, 8), blocks=blocks)


def _im2col() -> Iterator[tuple[str, Probe]]:
    flat, deep = (3, 1, 5, 7, 72), (3, 3, 4, 5, 72)
    padded = Im2col((0, -1, -1), (0, -1, -1), (1, 1, 1))
    cases: dict[str, tuple[Shape, Im2col, Shape, Shape]] = {
        "plain": (flat, Im2col((0, 0, 0), (0, 0, 0), (1, 1, 1)), _ORIGIN, (0, 0, 0)),
        "padded": (flat, padded, (0, 0, -1, -1, 0), (0, 0, 0)),
        "from the middle": (flat, padded, (0, 0, 2, 4, 8), (0, 2, 1)),
        "past the last image": (flat, padded, (2, 0, 1, 0, 0), (0, 1, 1)),
        "wholly past the last image": (flat, padded, (5, 0, -1, -1, 0), (0, 1, 1)),
        "past the last channel": (flat, padded, (0, 0, 0, 0, 64), (0, 1, 2)),
        "wholly past the last channel": (flat, padded, (0, 0, 0, 0, 128), (0, 1, 2)),
        "strided": (flat, replace(padded, strides=(1, 2, 3)), (0, 0, 1, 2, 0), (0, 2, 1)),
        "between strides": (flat, replace(padded, strides=(1, 2, 3)), (0, 0, 0, 0, 0), (0, 0, 1)),
        "grown": (flat, Im2col((0, -2, -3), (0, 1, 2), (1, 1, 2)), (0, 0, -2, -3, 0), (0, 1, 0)),
        "shrunk": (flat, Im2col((0, 1, 2), (0, -1, -2), (1, 1, 1)), (0, 0, 1, 2, 0), (0, 1, 2)),
        "3d": (deep, Im2col((-1, -2, 0), (0, -1, -2), (2, 1, 2)), (0, -1, 1, 2, 0), (1, 2, 1)),
        "1d": ((4, 1, 1, 40, 72), Im2col((0, 0, -16), (0, 0, -15), (1, 1, 8)), _ORIGIN, (0, 0, 31)),
        "one image": ((1, *flat[1:]), padded, (0, 0, -1, -1, 0), (0, 1, 1)),
        "four axes": ((3, 5, 7, 72), Im2col((-1, -2), (0, -1), (2, 1)), (0, 1, 3, 8), (2, 1)),
        "four axes, far": (
            (3, 5, 7, 72),
            Im2col((-40, -128), (-39, -126), (1, 2)),
            (0, -40, -128, 0),
            (39, 129),
        ),
        "four axes, last tap": (
            (3, 2, 270, 72),
            Im2col((0, 0), (0, -128), (1, 4)),
            (0,) * 4,
            (0, 255),
        ),
        "three axes": ((4, 40, 72), Im2col((-2,), (-1,), (3,)), (1, 4, 8), (2,)),
        "three axes, far": (
            (4, 40, 72),
            Im2col((-32768,), (-32760,), (1,)),
            (0, -32768, 0),
            (32770,),
        ),
    }
    for name, (shape, window, at, tap) in cases.items():
        tensor_map = TensorMap(_view(shape), (96, 64), 128, window)
        yield f"im2col {name}", _copy(tensor_map, at, tap)
        if name in ("four axes", "three axes"):
            yield f"im2col {name}, multicast", _copy(tensor_map, at, tap, blocks=3)
    for swizzle_bytes in (16, 32, 64):
        tensor_map = TensorMap(_view(flat), (256, swizzle_bytes // 2), swizzle_bytes, padded)
        yield f"im2col swizzle {swizzle_bytes}", _copy(tensor_map, _ORIGIN, (0, 1, 0))
    yield "im2col multicast", _copy(tensor_map, _ORIGIN, (0, 1, 0), blocks=3)
    ragged = TensorMap(_view(flat).narrow(-1, 0, 19), (32, 32), 64, padded)
    yield "im2col ragged channels", _copy(ragged, _ORIGIN, (0, 1, 1))


def _rounded() -> Probe:
    """Zeros, subnormals, the largest numbers, Inf and NaN, with ties and their neighbours."""
    heads = (0, 1, 0x3FF, 0x400, 0x1FC00, 0x1FC01, 0x3FBFE, 0x3FBFF, 0x3FC00, 0x3FC01, 0x3FFFF)
    tails = (0, 1, 0xFFF, 0x1000, 0x1001, 0x1FFF)
    words = [sign << 31 | h << 13 | t for sign in (0, 1) for h in heads for t in tails]
    view = _view((1, 1, 1, 64, 32), F32)
    probe = _copy(TensorMap(view, view.shape, 16, rounds_to_tf32=True), _ORIGIN)
    return replace(probe, data=struct.pack(f"<{len(words)}I", *words) + probe.data)


def _view(shape: Shape, dtype: DType = F16, buffer: Buffer = IN) -> View:
    return View(buffer, dtype, shape, contiguous_strides(shape))


def _copy(
    tensor_map: TensorMap,
    at: Shape,
    tap: Shape = (0, 0, 0),
    *,
    offset_bytes: int = 0,
    blocks: int = 0,
) -> Probe:
    stores = tensor_map.view.buffer is OUT
    kind = 4 if stores else len(tap) if tensor_map.im2col else 0
    box_bytes = math.prod(tensor_map.box) * tensor_map.view.dtype.size_bytes
    return Probe(
        Spec("copy", kernel_body("tma"), 32, cluster_blocks=2, shared_bytes=_IMAGE_BYTES + 8),
        noise("tensor", _TENSOR_BYTES).tobytes(),
        _TENSOR_BYTES if stores else 2 * _IMAGE_BYTES,
        (kind, *(*at[::-1], 0, 0)[:5], *(*tap[::-1], 0, 0)[:3], offset_bytes, box_bytes, blocks),
        tensor_map,
    )
