"""Reference values, each with a bound on how far from it a right result can be."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gencore.core.dtypes import DType
from gencore.ops.epilogue import Overflow
from gencore.reference.rounding import FORMATS, Array, round_to, widen

# A function such as gelu takes several roundings and an approximate exponential, whose error is
# relative to the argument where the result is small.
_FUNCTION_ROUNDINGS = 8


@dataclass(frozen=True)
class Expected:
    """Wide values, and a bound on the error of each (of each component, if complex)."""

    values: Array
    error: Array

    @classmethod
    def of(cls, values: "ArrayLike | Expected") -> "Expected":
        """Values that are known exactly."""
        if isinstance(values, Expected):
            return values
        wide = widen(values)
        return cls(wide, np.broadcast_to(0.0, wide.shape))

    def map(self, select: Callable[[Array], Array]) -> "Expected":
        """After a step that moves or selects elements, such as a reshape or a maximum."""
        return Expected(np.asarray(select(self.values)), np.asarray(select(self.error)))

    def cast(self, dtype: DType, overflow: Overflow = "saturate") -> "Expected":
        """After rounding. Near a tie, either neighbour is right."""
        return _spread(lambda values: widen(round_to(values, dtype, overflow)), [self])

    def sum(self, axes: Sequence[int], dtype: DType) -> "Expected":
        """After summing in `dtype`, in any order. The axes remain, with size 1."""
        error = self.error
        if dtype.real in FORMATS:
            terms = math.prod(self.values.shape[axis] for axis in axes)
            error = error + terms * FORMATS[dtype.real].roundoff * abs(self.values)
        return Expected(self.values, error).map(lambda x: x.sum(tuple(axes), keepdims=True))


@np.errstate(all="ignore")
def propagate(
    function: Callable[..., ArrayLike], arguments: Sequence[Expected], dtype: DType
) -> Expected:
    """After a pointwise function that is computed in `dtype`."""
    if dtype.real not in FORMATS:
        return _spread(function, arguments)
    format = FORMATS[dtype.real]
    relative = _FUNCTION_ROUNDINGS * format.roundoff

    def blurred(x: Expected, absolute: float = 0) -> Expected:
        if x.values.dtype.kind in "bi":
            return x
        return Expected(x.values, x.error + _finite(relative * abs(x.values) + absolute))

    return blurred(_spread(function, [blurred(x) for x in arguments]), format.smallest)


@np.errstate(all="ignore")
def _spread(function: Callable[..., ArrayLike], arguments: Sequence[Expected]) -> Expected:
    """The function's values, and how far they move when the arguments go to their bounds."""
    values = widen(function(*(x.values for x in arguments)))
    error = np.zeros(values.shape)
    for corner in itertools.product(*map(_extremes, arguments)):
        moved = widen(function(*corner))
        error = np.fmax(error, moved != values if values.dtype == bool else abs(moved - values))
    return Expected(values, error)


def _extremes(x: Expected) -> list[Array]:
    if not x.error.any():
        return [x.values]
    if x.values.dtype == bool:
        return [x.values, x.values ^ (x.error > 0)]
    if x.values.dtype.kind == "c":
        return [x.values + x.error * step for step in (1 + 1j, -1 - 1j, 1 - 1j, -1 + 1j)]
    return [x.values - x.error, x.values + x.error]


def _finite(error: Array) -> Array:
    return np.where(np.isfinite(error), error, 0.0)
