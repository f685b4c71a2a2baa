"""A kernel's one parameter, `Params`: the field list behind both the C++ struct and its bytes."""

import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from gencore.core.arithmetic import round_up
from gencore.core.dtypes import DType
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import View
from gencore.kernel.tensor_map import TensorMap
from gencore.ops.epilogue import Constant, Scalar

MAX_INDEX = 2**31 - 2**16
"""Rows, columns and tiles are counted in 32 bits, with room for a ragged tile. Offsets have 64."""


@dataclass(frozen=True)
class CType:
    """A C++ type and the `struct` format of its bytes."""

    name: str
    format: str
    alignment_bytes: int

    @property
    def size_bytes(self) -> int:
        """What `sizeof` gives."""
        return struct.calcsize("<" + self.format)


INT = CType("int", "i", 4)
LONG = CType("s64", "q", 8)
DIVISOR = CType("Divisor", "3I", 4)
TENSOR_MAP = CType("TensorMap", "128s", 64)
_SCALAR_FORMATS = {
    "bool": "?",
    "s32": "i",
    "s64": "q",
    "f32": "f",
    "f64": "d",
    "c64": "2f",
    "c128": "2d",
}


@dataclass(frozen=True)
class Field:
    """One member of `Params`."""

    name: str
    ctype: CType
    count: int | None  # The length, if it is an array.
    meaning: str

    @property
    def size_bytes(self) -> int:
        """What `sizeof` gives."""
        return self.ctype.size_bytes * (self.count or 1)


Value = bytes | View | TensorMap | Scalar
"""Bytes are final. The others are filled in per call; a view gives its first element's address."""


@dataclass(frozen=True)
class Argument:
    """A field and its values, one for each element."""

    field: Field
    values: tuple[Value, ...]
    written: bool = False  # Whether the kernel writes the memory that the values refer to.

    @property
    def views(self) -> list[View]:
        """The memory that the values refer to."""
        values = (v.view if isinstance(v, TensorMap) else v for v in self.values)
        return [value for value in values if isinstance(value, View)]

    def reading_ahead(self) -> Self:
        """With any tensor maps set to read ahead."""
        values = (
            replace(v, reads_ahead=True) if isinstance(v, TensorMap) else v for v in self.values
        )
        return replace(self, values=tuple(values))


def layout(fields: Sequence[Field]) -> tuple[list[int], int]:
    """Each field's offset, and the struct's size, in bytes."""
    offsets, end = [], 0
    for field in fields:
        offsets.append(round_up(end, field.ctype.alignment_bytes))
        end = offsets[-1] + field.size_bytes
    return offsets, round_up(end, max(field.ctype.alignment_bytes for field in fields))


def _argument(
    name: str, ctype: CType, value: Value | list[Value], meaning: str, written: bool = False
) -> Argument:
    if isinstance(value, list):
        return Argument(Field(name, ctype, len(value), meaning), tuple(value), written)
    return Argument(Field(name, ctype, None, meaning), (value,), written)


def _each(pack: Callable[[int], bytes], value: int | Iterable[int]) -> Value | list[Value]:
    return pack(value) if isinstance(value, int) else [*map(pack, value)]


def check_index(meaning: str, value: int) -> int:
    """The value, if a kernel can count that far."""
    if abs(value) > MAX_INDEX:
        raise UnsupportedError(
            f"The problem is too large: {meaning} is {value:,}, and the limit is {MAX_INDEX:,}. "
            "Divide it into several calls."
        )
    return value


def integer(name: str, value: int | Iterable[int], meaning: str) -> Argument:
    """An `int`, or an array of them."""

    def packed(number: int) -> bytes:
        return struct.pack("<i", check_index(meaning, number))

    return _argument(name, INT, _each(packed, value), meaning)


def long(name: str, value: int | Iterable[int], meaning: str) -> Argument:
    """An `s64`, or an array of them."""
    return _argument(name, LONG, _each(struct.Struct("<q").pack, value), meaning)


def divisor(name: str, value: int | Iterable[int], meaning: str) -> Argument:
    """A `Divisor` (include/divisor.cuh), or an array of them."""

    def packed(size: int) -> bytes:
        shift = (check_index(meaning, size) - 1).bit_length()
        return struct.pack("<3I", size, 2**32 * (2**shift - size) // size + 1, shift)

    return _argument(name, DIVISOR, _each(packed, value), meaning)


def pointer(
    name: str, view: View | Sequence[View], meaning: str, *, written: bool = False
) -> Argument:
    """The address of a view's first element, or an array of such addresses."""
    dtype = (view if isinstance(view, View) else view[0]).dtype
    ctype = CType(f"{'' if written else 'const '}{dtype.short}*", "Q", 8)
    return _argument(name, ctype, view if isinstance(view, View) else [*view], meaning, written)


def tensor_map(
    name: str, value: TensorMap | Sequence[TensorMap | None], meaning: str, *, written: bool = False
) -> Argument:
    """An encoded tensor map, or an array of them. None stands for one that is never used."""
    if isinstance(value, TensorMap):
        return _argument(name, TENSOR_MAP, value, meaning, written)
    maps: list[Value] = [each or bytes(TENSOR_MAP.size_bytes) for each in value]
    return _argument(name, TENSOR_MAP, maps, meaning, written)


def scalar(name: str, value: Scalar | Constant, meaning: str) -> Argument:
    """A number that the caller passes, or a real one that is already known."""
    ctype = scalar_ctype(value.dtype)
    if isinstance(value, Constant):
        return _argument(name, ctype, struct.pack("<" + ctype.format, value.value), meaning)
    return _argument(name, ctype, value, meaning)


def scalar_ctype(dtype: DType) -> CType:
    """How a run-time number of a compute type is passed."""
    return CType(dtype.short, _SCALAR_FORMATS[dtype.short], dtype.size_bytes)
