"""Every problem's sums of products, and the error that its type and precision allow."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gencore.core.dtypes import F32, F64, FP8
from gencore.ops.convolution import Convolution
from gencore.ops.gemm import Gemm
from gencore.ops.problem import Problem
from gencore.ops.rank import RankUpdate
from gencore.reference.convolution import convolution
from gencore.reference.expected import Expected
from gencore.reference.gemm import gemm
from gencore.reference.rank import rank_update
from gencore.reference.rounding import FORMATS, Array, widen

# Each takes float64 or complex128 operands, and is linear in each of them.
_DEFINITIONS: dict[type[Problem], Callable[[Any, Array, Array], Array]] = {
    Gemm: gemm,
    RankUpdate: rank_update,
    Convolution: convolution,
}

_FP8_ROUNDOFF = 2.0**-13  # Hopper's tensor cores cut each fp8 product to 14 bits of the sum.
_FP8_PROMOTION_TERMS = 128


@np.errstate(all="ignore")
def products(problem: Problem, a: ArrayLike, b: ArrayLike) -> Array:
    """The sums as float64, complex128 or int64. A rank update gives both triangles."""
    a, b = widen(a), widen(b)
    if a.dtype.kind == "i":  # Exact, and far quicker than NumPy's integer loops.
        return _sums(problem, a.astype(np.float64), b.astype(np.float64)).astype(np.int64)
    if problem.dtypes[0].real is not F64 or not (np.isfinite(a).all() and np.isfinite(b).all()):
        return _sums(problem, a, b)
    # float64 is not wide enough to judge itself. The leading bits of the operands multiply and
    # add exactly, so only the small remainder is rounded along the way.
    bits = (51 - problem.terms.bit_length()) // 2
    high_a, high_b = _leading(a, bits), _leading(b, bits)
    rest = _sums(problem, high_a, b - high_b) + _sums(problem, a - high_a, b)
    return np.asarray(_sums(problem, high_a, high_b) + rest)


@np.errstate(all="ignore")
def expected_products(
    problem: Problem, a: ArrayLike | Expected, b: ArrayLike | Expected
) -> Expected:
    """The sums, with the worst-case error of any order of summation."""
    a, b = Expected.of(a), Expected.of(b)
    values = products(problem, a.values, b.values)
    size_a, size_b = (abs(x.values).astype(np.float64, copy=False) for x in (a, b))
    error = np.zeros(values.shape)
    if values.dtype.kind != "i":
        error += _relative_error(problem) * _sums(problem, size_a, size_b)
        error += _real_terms(problem) * _underflow(problem, size_a, size_b)
    if a.error.any() or b.error.any():
        inherited = _sums(problem, a.error, size_b + b.error) + _sums(problem, size_a, b.error)
        error += inherited * (math.sqrt(2) if values.dtype.kind == "c" else 1)
    return Expected(values, np.where(np.isfinite(values), error, 0.0))


def _sums(problem: Problem, a: Array, b: Array) -> Array:
    definition = next(f for kind, f in _DEFINITIONS.items() if isinstance(problem, kind))
    return definition(problem, a, b)


def _leading(values: Array, bits: int) -> Array:
    """The values cut to the first `bits` bits of the largest of them."""
    exponent = math.frexp(abs(values).max(initial=0))[1]
    step = math.ldexp(1, max(exponent - bits, -1022))
    if values.dtype.kind == "c":
        return np.asarray((np.trunc(values.real / step) + 1j * np.trunc(values.imag / step)) * step)
    return np.asarray(np.trunc(values / step) * step)


def _real_terms(problem: Problem) -> int:
    return problem.terms * (2 if problem.dtypes[0].kind == "complex" else 1)


def _relative_error(problem: Problem) -> float:
    """The bound as a share of `sum(|a| |b|)`."""
    dtype, terms = problem.dtypes[0].real, _real_terms(problem)
    rounded = (terms + 4) * FORMATS[dtype.compute].roundoff
    truncated = 2 * rounded  # Tensor cores round their float32 sums toward zero.
    if dtype is F64 or problem.precision == "ieee":
        return rounded
    if dtype is F32:
        relaxed = {"tf32": truncated + 2.0**-9, "fast": rounded + 2.0**-20}
        return relaxed.get(problem.precision, rounded)
    if dtype in FP8:
        unpromoted = terms if problem.precision == "fast" else min(terms, _FP8_PROMOTION_TERMS)
        return truncated + (unpromoted + 4) * _FP8_ROUNDOFF
    return truncated


def _underflow(problem: Problem, size_a: Array, size_b: Array) -> float:
    """What one term can lose, however small it is."""
    dtype = problem.dtypes[0].real
    smallest = FORMATS[dtype.compute].smallest
    if dtype is not F32 or problem.precision not in ("fast", "tf32"):
        return smallest
    largest_a, largest_b = (float(x[np.isfinite(x)].max(initial=0)) for x in (size_a, size_b))
    if problem.precision == "tf32":  # A subnormal operand loses its last 13 bits too.
        return smallest * (1 + 2**13 * (largest_a + largest_b))
    return smallest + 2.0**-37 * largest_a * largest_b  # Scaled float16 planes span 38 bits.
