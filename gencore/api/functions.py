"""The pointwise functions and the reductions. Inside `jit` they fuse; outside each is one call."""

import math
import numbers
from collections.abc import Sequence

from gencore.api.jit import jit
from gencore.api.matrix import Array, rounded
from gencore.core.dtypes import BOOL, S64, dtype_of
from gencore.core.errors import InvalidProblemError, UnsupportedError
from gencore.core.tensor import broadcast_shapes
from gencore.graph.values import Traced, apply, derive, reshape, static, traced
from gencore.ops import nodes, pointwise
from gencore.ops.epilogue import Overflow
from gencore.ops.pointwise import Function

Axes = int | Sequence[int] | None


@jit
def relu(x: Array) -> Array:
    """`maximum(x, 0)`."""
    return apply(pointwise.RELU, x)


@jit
def gelu(x: Array, approximate: str = "none") -> Array:
    """`x` times the normal distribution function of `x`, or with "tanh" its usual approximation."""
    return apply(pointwise.GELU_TANH if _is_tanh(approximate) else pointwise.GELU, x)


@jit
def silu(x: Array) -> Array:
    """`x * sigmoid(x)`."""
    return apply(pointwise.SILU, x)


@jit
def sigmoid(x: Array) -> Array:
    """`1 / (1 + exp(-x))`."""
    return apply(pointwise.SIGMOID, x)


@jit
def tanh(x: Array) -> Array:
    """The hyperbolic tangent."""
    return apply(pointwise.TANH, x)


@jit
def exp(x: Array) -> Array:
    """The exponential."""
    return apply(pointwise.EXP, x)


@jit
def sqrt(x: Array) -> Array:
    """The square root."""
    return apply(pointwise.SQRT, x)


@jit
def rsqrt(x: Array) -> Array:
    """`1 / sqrt(x)`."""
    return apply(pointwise.RSQRT, x)


@jit
def abs(x: Array) -> Array:
    """The magnitude, which is real."""
    return apply(pointwise.ABS, x)


@jit
def maximum(x: Array, y: Array) -> Array:
    """The larger of each pair, or NaN if either is."""
    return apply(pointwise.MAXIMUM, x, y)


@jit
def minimum(x: Array, y: Array) -> Array:
    """The smaller of each pair, or NaN if either is."""
    return apply(pointwise.MINIMUM, x, y)


@jit
def clamp(x: Array, min: Array = None, max: Array = None) -> Array:
    """`minimum(maximum(x, min), max)`. A bound that is None does not apply."""
    value = traced("clamp", x) if min is None else apply(pointwise.MAXIMUM, x, min)
    return value if max is None else apply(pointwise.MINIMUM, value, max)


@jit
def where(condition: Array, x: Array, y: Array) -> Array:
    """`x` where the condition is true or not zero, else `y`."""
    mask = traced("where", condition)
    return apply(pointwise.WHERE, mask if mask.node.compute is BOOL else mask != 0, x, y)


@jit
def cast(x: Array, dtype: object, overflow: Overflow = "saturate") -> Array:
    """`x` rounded to nearest, ties to even. fp8 saturates; integers follow `overflow`."""
    return rounded(traced("cast", x), dtype_of(dtype), overflow)


@jit
def relu_backward(dy: Array, x: Array) -> Array:
    """0 where `x <= 0`, else `dy`."""
    return apply(pointwise.RELU_BACKWARD, dy, x)


@jit
def gelu_backward(dy: Array, x: Array, approximate: str = "none") -> Array:
    """`dy` times the derivative of `gelu` at `x`."""
    slope = pointwise.GELU_TANH_SLOPE if _is_tanh(approximate) else pointwise.GELU_SLOPE
    return apply(pointwise.MULTIPLY, dy, apply(slope, x))


@jit
def silu_backward(dy: Array, x: Array) -> Array:
    """`dy` times the derivative of `silu` at `x`."""
    return apply(pointwise.MULTIPLY, dy, apply(pointwise.SILU_SLOPE, x))


@jit
def sum(x: Array, axis: Axes = None, keepdims: bool = False) -> Array:
    """The sum along `axis`, or of all elements, in a fixed order and in the compute type."""
    return _reduce(pointwise.ADD, x, axis, keepdims)


@jit
def amax(x: Array, axis: Axes = None, keepdims: bool = False) -> Array:
    """The largest element along `axis`, or of all; NaN if there is one."""
    return _reduce(pointwise.MAXIMUM, x, axis, keepdims)


@jit
def dbn_weight(dy: Array, x: Array, mean: Array, inv_std: Array, scale: Array) -> tuple[Array, ...]:
    """Batch norm's `(dscale, dbias, eq_scale_dy, eq_scale_x, eq_bias)`, each shaped like `mean`.

    The sums run over the axes along which `mean` is broadcast. The gradient of batch norm's input
    is `eq_scale_dy * dy + eq_scale_x * x + eq_bias`.
    """
    dy, x, mean, inv_std, scale = (traced("dbn_weight", v) for v in (dy, x, mean, inv_std, scale))
    vectors = mean.shape, inv_std.shape, scale.shape
    if (
        dy.shape != x.shape
        or len(set(vectors)) > 1
        or broadcast_shapes(x.shape, mean.shape) != x.shape
    ):
        raise InvalidProblemError(
            f"dbn_weight: dy and x have shapes {dy.shape} and {x.shape}; mean, inv_std and scale "
            f"have {', '.join(map(str, vectors))}. The first two must be equal, and the other "
            "three equal and broadcast to them: (1, C, 1, 1) for (N, C, H, W), say."
        )
    sizes = (1,) * (x.ndim - mean.ndim) + mean.shape
    axes = [axis for axis, size in enumerate(sizes) if size == 1]
    count = math.prod(x.shape[axis] for axis in axes)
    dscale = reshape(sum(dy * (x - mean), axes, keepdims=True), mean.shape) * inv_std
    dbias = reshape(sum(dy, axes, keepdims=True), mean.shape)
    eq_scale_dy = scale * inv_std
    eq_scale_x = -eq_scale_dy * inv_std * dscale / count
    eq_bias = -eq_scale_dy * dbias / count - eq_scale_x * mean
    return dscale, dbias, eq_scale_dy, eq_scale_x, eq_bias


def _is_tanh(approximate: object) -> bool:
    if approximate not in ("none", "tanh", False, True):
        raise InvalidProblemError(
            f'gelu: approximate={approximate!r} is unknown. Use "none" or "tanh".'
        )
    return approximate in ("tanh", True)


def _reduce(function: Function, value: Array, axis: Axes, keepdims: bool) -> Traced:
    name = pointwise.REDUCTION_NAMES[function]
    x, axis = traced(name, value), static(axis)
    listed = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    valid = [i for i in listed if isinstance(i, numbers.Integral) and -x.ndim <= int(i) < x.ndim]
    axes = tuple(sorted({int(i) % x.ndim for i in valid}))
    if len(axes) != len(listed):
        raise InvalidProblemError(
            f"{name}: axis={axis!r} does not fit shape {x.shape}. Name each axis once, from "
            f"{-x.ndim} to {x.ndim - 1}."
        )
    dtype, compute = x.dtype, S64 if x.node.compute is BOOL else x.node.compute
    if function is pointwise.ADD:
        dtype = S64 if dtype is BOOL else dtype.compute
    elif compute.kind == "complex":
        raise UnsupportedError(f"amax is not defined for {compute}. Take gencore.abs of it first.")
    elif not all(x.shape[i] for i in axes):
        raise InvalidProblemError(
            f"amax: the axes {axes} of shape {x.shape} hold no elements, so there is no largest. "
            "Pass an array that is not empty."
        )
    kept = tuple(1 if i in axes else size for i, size in enumerate(x.shape))
    order = tuple(range(x.ndim))
    totals = derive(
        nodes.Reduce(function, axes), x, shape=kept, dtype=dtype, compute=compute, order=order
    )
    dropped = tuple(size for i, size in enumerate(x.shape) if i not in axes)
    return totals if keepdims else reshape(totals, dropped)
