"""The type of a result, from the types of its operands."""

import functools
from collections.abc import Iterable

from gencore.core.dtypes import BOOL, C64, C128, F16, F32, F64, S32, DType

_KINDS = ("bool", "int", "float", "complex")
_DEFAULTS = {"bool": BOOL, "int": S32, "float": F32, "complex": C64}


def _promote_pair(first: DType, second: DType) -> DType:
    if first is second:
        return first
    low, high = sorted((first, second), key=lambda t: (_KINDS.index(t.kind), t.size_bytes))
    if high is C64 and low is F64:
        return C128
    if low.kind == high.kind and low.size_bytes == high.size_bytes:
        return F16 if low.size_bytes == 1 else F32  # The two fp8 types, or the two of 16 bits.
    return high


def promote(arrays: Iterable[DType], numbers: Iterable[DType] = ()) -> DType:
    """The higher kind wins, then the larger size. Python numbers raise the kind alone."""
    strong = list(arrays)
    if strong:
        strong += [_DEFAULTS[t.kind] for t in numbers if _outranks(t, strong)]
    return functools.reduce(_promote_pair, strong or numbers)


def _outranks(number: DType, arrays: list[DType]) -> bool:
    return all(_KINDS.index(number.kind) > _KINDS.index(array.kind) for array in arrays)
