"""Values to and from wide precision: float64, complex128 and int64."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gencore.core.dtypes import BF16, BOOL, E4M3, E5M2, F16, F32, F64, FP8, DType
from gencore.ops.epilogue import Overflow

Array = NDArray[Any]


@dataclass(frozen=True)
class FloatFormat:
    """A binary floating-point format."""

    bits: int  # Of the significand, the implicit one included.
    min_exponent: int  # Of the smallest normal number.
    largest: float

    @property
    def roundoff(self) -> float:
        """The largest relative error of rounding a normal number to nearest."""
        return 2.0**-self.bits

    @property
    def smallest(self) -> float:
        """The smallest positive number."""
        return 2.0 ** (self.min_exponent + 1 - self.bits)


FORMATS = {
    E4M3: FloatFormat(4, -6, 448.0),
    E5M2: FloatFormat(3, -14, 57344.0),
    F16: FloatFormat(11, -14, 65504.0),
    BF16: FloatFormat(8, -126, 2.0**128 - 2.0**120),
    F32: FloatFormat(24, -126, 2.0**128 - 2.0**104),
    F64: FloatFormat(53, -1022, float(np.finfo(np.float64).max)),
}


def widen(values: ArrayLike) -> Array:
    """The same values in the widest type of their kind. Booleans stay as they are."""
    array = np.asarray(values)
    wide = {"b": "bool", "i": "int64", "c": "complex128"}.get(array.dtype.kind, "float64")
    return array.astype(wide, copy=False)


def ulp(values: Array, dtype: DType) -> Array:
    """The distance between neighbouring numbers of `dtype` around each real value."""
    if dtype.real not in FORMATS:
        return np.ones(values.shape)
    format = FORMATS[dtype.real]
    power_of_two = (np.asarray(values, np.float64).view(np.int64) & 0x7FF << 52).view(np.float64)
    return np.asarray(
        np.clip(power_of_two, 2.0**format.min_exponent, 2.0**1023) * (2 * format.roundoff)
    )


@np.errstate(over="ignore", invalid="ignore")
def round_to(values: ArrayLike, dtype: DType, overflow: Overflow = "saturate") -> Array:
    """Rounds once, to nearest even. fp8 saturates; integers follow `overflow`, and NaN gives 0."""
    wide = widen(values)
    if dtype.kind == "int":
        if wide.dtype.kind == "f":
            whole = np.clip(np.nan_to_num(np.rint(wide)), -(2.0**63), None)
            wide = np.where(whole >= 2.0**63, np.iinfo(np.int64).max, whole.astype(np.int64))
        if overflow == "saturate":
            limits = np.iinfo(dtype.numpy)
            wide = np.clip(widen(wide).astype(np.int64), limits.min, limits.max)
    elif dtype is not BOOL and dtype.size_bytes < 4:
        if dtype in FP8:
            wide = np.clip(wide, -FORMATS[dtype].largest, FORMATS[dtype].largest)
        # ml_dtypes converts through float32, which would round twice.
        step = ulp(wide, dtype)
        wide = np.rint(wide / step) * step
    return np.asarray(wide).astype(dtype.numpy)
