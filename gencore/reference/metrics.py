"""How far a result is from its reference."""

import math
from dataclasses import dataclass

import numpy as np

from gencore.core.dtypes import DType, dtype_of
from gencore.ops.epilogue import Overflow
from gencore.reference.expected import Expected
from gencore.reference.rounding import Array, round_to, ulp, widen


@dataclass(frozen=True)
class Metrics:
    """Errors against the reference rounded to the result's type.

    A complex element counts as its two components. NaN equals NaN.
    """

    relative_frobenius: float
    max_absolute: float
    max_relative: float  # Among the elements whose reference is not 0.
    max_ulps: float
    bound_share: float  # The largest error as a share of what that element is allowed.
    wrong: int  # Elements outside their bound.
    first_wrong: tuple[int, ...] | None

    @property
    def passed(self) -> bool:
        """Whether every element is within its bound."""
        return self.wrong == 0

    def __str__(self) -> str:
        verdict = (
            "every element within its bound"
            if self.passed
            else f"{self.wrong:,} elements outside their bound, the first at {self.first_wrong}"
        )
        return (
            f"{verdict}; relative Frobenius error {self.relative_frobenius:.2g}, "
            f"largest error {self.max_absolute:.2g} ({self.max_ulps:.3g} ULPs)"
        )


@np.errstate(all="ignore")
def compare(result: Array, expected: Expected, overflow: Overflow = "saturate") -> Metrics:
    """An element is right if some value within its error bound rounds to it."""
    if result.shape != expected.values.shape:
        raise ValueError(f"The result is {result.shape}, its reference {expected.values.shape}.")
    dtype = dtype_of(result.dtype)
    actual, exact = _components(widen(result), dtype), _components(expected.values, dtype)
    rounded = widen(round_to(exact, dtype.real, overflow))
    differs = (actual != rounded) & ~(np.isnan(actual) & np.isnan(rounded))
    if not differs.any():
        return Metrics(0.0, 0.0, 0.0, 0.0, 0.0, 0, None)

    scale = float(abs(rounded[np.isfinite(rounded)]).max(initial=0)) or 1.0  # Squares overflow.
    norm = float(np.linalg.norm(rounded[np.isfinite(rounded)] / scale))
    error = np.broadcast_to(expected.error[..., None], differs.shape)[differs]
    actual, exact, rounded = actual[differs], exact[differs], rounded[differs].astype(np.float64)
    distance = np.nan_to_num(abs(actual - rounded), nan=math.inf, posinf=math.inf)
    step = ulp(rounded, dtype)
    wrong = np.zeros_like(differs)
    wrong[differs] = ~_within(actual, exact, error, dtype.real, overflow)
    elements = np.argwhere(wrong.any(axis=-1))
    return Metrics(
        relative_frobenius=float(np.linalg.norm(distance / scale)) / norm if norm else math.inf,
        max_absolute=float(distance.max()),
        max_relative=_largest((distance / abs(rounded))[rounded != 0]),
        max_ulps=_largest(distance / step),
        bound_share=_largest(distance / (error + step)),
        wrong=len(elements),
        first_wrong=tuple(map(int, elements[0])) if len(elements) else None,
    )


def _components(values: Array, dtype: DType) -> Array:
    """A new last axis holds the real part and, for a complex type, the imaginary one."""
    return (
        np.stack([values.real, values.imag], -1) if dtype.kind == "complex" else values[..., None]
    )


def _within(actual: Array, exact: Array, error: Array, dtype: DType, overflow: Overflow) -> Array:
    low, high = (widen(round_to(exact + side * error, dtype, overflow)) for side in (-1, 1))
    wrapped = (low > high) & ((low <= actual) | (actual <= high))
    return np.asarray((error > 0) & ((low <= actual) & (actual <= high) | wrapped))


def _largest(ratios: Array) -> float:
    return float(np.where(np.isnan(ratios), math.inf, ratios).max(initial=0))
