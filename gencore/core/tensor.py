"""Descriptions of arrays: what a caller passes, and what a kernel addresses."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from gencore.core.dtypes import DType, dtype_of
from gencore.core.errors import InvalidProblemError

Shape = tuple[int, ...]

VECTOR_BYTES = 16
"""The widest access that a kernel makes, and so the largest alignment that matters."""

CACHE_LINE_BYTES = 128


def contiguous_strides(shape: Sequence[int], order: Sequence[int] | None = None) -> Shape:
    """Strides of a dense array whose axes, slowest first, are `order` (by default row-major)."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


def channels_last(rank: int) -> Shape:
    """The axis order, slowest first, that stores (N, C, spatial...) with C fastest."""
    return (0, *range(2, rank), 1)


def broadcast_shapes(*shapes: Shape) -> Shape | None:
    """The shape that all of `shapes` broadcast to, or None if there is none."""
    rank = max(map(len, shapes), default=0)
    axes = [
        set(sizes) - {1}
        for sizes in zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)
    ]
    if any(len(sizes) > 1 for sizes in axes):
        return None
    return tuple(max(sizes, default=1) for sizes in axes)


def _integers(what: str, values: Iterable[int]) -> Shape:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise InvalidProblemError(
            f"{what} must be a sequence of integers, not {values!r}."
        ) from None


@dataclass(frozen=True, init=False)
class TensorSpec:
    """An array without its data. Strides count elements and default to row-major."""

    shape: Shape
    dtype: DType
    strides: Shape
    alignment_bytes: int  # Of the first element's address: a power of two, at most VECTOR_BYTES.
    conjugate: bool  # The values are the conjugates of what memory holds.

    def __init__(
        self,
        shape: Iterable[int],
        dtype: object,
        strides: Iterable[int] | None = None,
        *,
        alignment_bytes: int = VECTOR_BYTES,
        conjugate: bool = False,
    ) -> None:
        sizes = _integers("shape", shape)
        steps = contiguous_strides(sizes) if strides is None else _integers("strides", strides)
        if min(sizes, default=0) < 0:
            raise InvalidProblemError(f"Shape {sizes} has a negative size.")
        if len(steps) != len(sizes):
            raise InvalidProblemError(f"Shape {sizes} needs {len(sizes)} strides, not {steps}.")
        if any(abs(step) >= 2**63 for step in steps):
            raise InvalidProblemError(f"The strides {steps} of shape {sizes} exceed 64 bits.")
        vars(self).update(
            shape=sizes,
            dtype=dtype_of(dtype),
            strides=steps,
            alignment_bytes=math.gcd(alignment_bytes, VECTOR_BYTES),
            conjugate=conjugate,
        )


@dataclass(frozen=True, eq=False)
class Buffer:
    """Memory whose address is known only at run time. For a caller's array, its first element."""

    name: str
    size_bytes: int
    alignment_bytes: int = VECTOR_BYTES


@dataclass(frozen=True)
class View:
    """Strided elements of a buffer. An axis of size 1 always has stride 0."""

    buffer: Buffer
    dtype: DType
    shape: Shape
    strides: Shape
    offset_bytes: int = 0
    conjugate: bool = False

    def __post_init__(self) -> None:
        steps = zip(self.shape, self.strides, strict=True)
        object.__setattr__(self, "strides", tuple(0 if n == 1 else step for n, step in steps))

    @classmethod
    def of(cls, name: str, spec: TensorSpec) -> Self:
        """All of a new buffer that holds `spec`."""
        last = sum((n - 1) * abs(step) for n, step in zip(spec.shape, spec.strides, strict=True))
        size_bytes = (last + 1) * spec.dtype.size_bytes if all(spec.shape) else 0
        buffer = Buffer(name, size_bytes, spec.alignment_bytes)
        return cls(buffer, spec.dtype, spec.shape, spec.strides, conjugate=spec.conjugate)

    @property
    def is_full(self) -> bool:
        """Whether it changes both along its last axis and along another."""
        return self.strides[-1] != 0 and any(self.strides[:-1])

    def line_alignment_bytes(self, axis: int = -1) -> int:
        """The alignment of every line along `axis`, or 0 if its elements are not adjacent."""
        others = list(self.strides)
        if others.pop(axis) != 1 and self.shape[axis] > 1:
            return 0
        pitches = (step * self.dtype.size_bytes for step in others)
        return math.gcd(self.buffer.alignment_bytes, self.offset_bytes, *pitches)

    def permute(self, order: Sequence[int]) -> Self:
        """The view whose axis i is this one's axis `order[i]`."""
        shape, strides = (tuple(of[axis] for axis in order) for of in (self.shape, self.strides))
        return replace(self, shape=shape, strides=strides)

    def transpose(self) -> Self:
        """The last two axes swapped."""
        return self.permute([*range(len(self.shape) - 2), -1, -2])

    def conj(self) -> Self:
        """The conjugated values."""
        return replace(self, conjugate=self.dtype.kind == "complex" and not self.conjugate)

    def broadcast_to(self, shape: Shape) -> Self:
        """Repeated along new leading axes and axes of size 1."""
        return replace(
            self, shape=shape, strides=(0,) * (len(shape) - len(self.shape)) + self.strides
        )

    def narrow(self, axis: int, start: int, count: int, step: int = 1) -> Self:
        """`count` elements of `axis`, `step` apart."""
        shape, strides = list(self.shape), list(self.strides)
        offset_bytes = self.offset_bytes + start * strides[axis] * self.dtype.size_bytes
        shape[axis], strides[axis] = count, strides[axis] * step
        return replace(self, shape=tuple(shape), strides=tuple(strides), offset_bytes=offset_bytes)

    def reshape(self, shape: Shape) -> Self | None:
        """The same elements in row-major order with a new shape, or None if no strides do that."""
        if not all(shape):
            return replace(self, shape=shape, strides=contiguous_strides(shape))
        runs = [(n, step) for n, step in zip(self.shape, self.strides, strict=True) if n > 1]
        strides: list[int] = []
        left, step = 1, 0  # What remains of the evenly spaced run that is being cut into axes.
        for size in reversed(shape):
            while left % size:
                count, next_step = runs.pop()
                if left == 1:
                    step = next_step
                elif next_step != left * step:
                    return None
                left *= count
            strides.append(step)
            left, step = left // size, step * size
        return replace(self, shape=shape, strides=tuple(reversed(strides)))

    def reshaped(self, shape: Shape) -> Self:
        """`reshape`, where the caller knows that strides can do it."""
        view = self.reshape(shape)
        assert view is not None
        return view


def merged_shape(views: Sequence[View], axes: Sequence[int]) -> Shape:
    """The sizes of `axes` once those of size 1 are gone and neighbours that can merge have.

    Two axes merge when every view steps through them as through one.
    """
    sizes: list[int] = []
    outer = None
    for axis in axes:
        size = views[0].shape[axis]
        if size == 1:
            continue
        if outer is not None and all(v.strides[outer] == size * v.strides[axis] for v in views):
            sizes[-1] *= size
        else:
            sizes.append(size)
        outer = axis
    return tuple(sizes)
