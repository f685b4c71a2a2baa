"""The matrix product and the rank updates: a product node, and pointwise nodes for the rest."""

import functools
import math
import operator
from dataclasses import replace

from gencore.api.jit import jit
from gencore.api.matrix import Array, operand, precision_of, result, sums
from gencore.core.dtypes import F32, F64, S32, DType, dtype_of
from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import Shape, broadcast_shapes
from gencore.graph.values import Number, Traced, apply, derive, reshape, static, traced
from gencore.kernel.config import Config
from gencore.ops import nodes
from gencore.ops.epilogue import Overflow
from gencore.ops.gemm import Gemm
from gencore.ops.pointwise import CONJUGATE, REAL, WHERE
from gencore.ops.problem import Precision
from gencore.ops.promotion import promote
from gencore.ops.rank import Fill, RankUpdate


@jit
def gemm(
    a: Array,
    b: Array,
    c: Array = None,
    *,
    alpha: complex = 1,
    beta: complex = 1,
    scale_a: Array = None,
    scale_b: Array = None,
    out_dtype: object = None,
    precision: Precision | None = None,
    overflow: Overflow = "saturate",
    config: Config | str | None = None,
) -> Array:
    """`alpha * scale_a * scale_b * (a @ b) + beta * c`, with the shapes of NumPy's `matmul`.

    A scale is a number, a one-element float32 array, or a float32 vector with one element for
    each row of `a` or column of `b`. `c` is not read if beta is 0, nor `a` and `b` if alpha is.
    """
    a, b = operand("gemm", a), operand("gemm", b)
    problem = Gemm((a.shape, b.shape), (a.dtype, b.dtype), precision_of(precision))
    factor, weight = (_factor("gemm", *pair) for pair in (("alpha", alpha), ("beta", beta)))
    scales = [
        _scale(problem, side, scale)
        for side, scale in enumerate((scale_a, scale_b))
        if scale is not None
    ]
    c = _addend(problem.name, c, problem.shape, weight)
    if _is(factor, 0):
        a, b, scales = _without_terms(a, -1), _without_terms(b, -min(b.ndim, 2)), []
        problem = replace(problem, shapes=(a.shape, b.shape))
    product = sums(problem, a, b, config=config)
    rough = bool(scales) if out_dtype is None else _fits_float32(out_dtype)
    value = _blend(product, factor, scales, c, weight, rough=rough)
    return result(value, product, out_dtype, overflow)


@jit
def syrk(
    a: Array,
    c: Array = None,
    *,
    alpha: complex = 1,
    beta: complex = 1,
    trans: bool = False,
    fill: Fill = "lower",
    out_dtype: object = None,
    precision: Precision | None = None,
    overflow: Overflow = "saturate",
    config: Config | str | None = None,
) -> Array:
    """`alpha * a @ a.mT + beta * c`, or with `trans` `alpha * a.mT @ a + beta * c`.

    `fill` is "lower", "upper" or "full". Only that triangle of `c` is read (the lower for "full").
    The other triangle of `out` is left alone, and that of a new result is zero.
    """
    return _update(
        "syrk", a, a, c, alpha, beta, trans, fill, out_dtype, precision, overflow, config
    )


@jit
def herk(
    a: Array,
    c: Array = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    trans: bool = False,
    fill: Fill = "lower",
    out_dtype: object = None,
    precision: Precision | None = None,
    overflow: Overflow = "saturate",
    config: Config | str | None = None,
) -> Array:
    """`syrk` with the conjugate transpose and real factors. The result's diagonal is real."""
    return _update(
        "herk", a, a, c, alpha, beta, trans, fill, out_dtype, precision, overflow, config
    )


@jit
def syr2k(
    a: Array,
    b: Array,
    c: Array = None,
    *,
    alpha: complex = 1,
    beta: complex = 1,
    trans: bool = False,
    fill: Fill = "lower",
    out_dtype: object = None,
    precision: Precision | None = None,
    overflow: Overflow = "saturate",
    config: Config | str | None = None,
) -> Array:
    """`alpha * (a @ b.mT + b @ a.mT) + beta * c`. `trans` and `fill` are as for `syrk`."""
    return _update(
        "syr2k", a, b, c, alpha, beta, trans, fill, out_dtype, precision, overflow, config
    )


@jit
def her2k(
    a: Array,
    b: Array,
    c: Array = None,
    *,
    alpha: complex = 1,
    beta: float = 1,
    trans: bool = False,
    fill: Fill = "lower",
    out_dtype: object = None,
    precision: Precision | None = None,
    overflow: Overflow = "saturate",
    config: Config | str | None = None,
) -> Array:
    """`syr2k` with conjugate transposes, conj(alpha) on the second product, and a real beta."""
    return _update(
        "her2k", a, b, c, alpha, beta, trans, fill, out_dtype, precision, overflow, config
    )


def _update(
    name: str,
    a: Array,
    b: Array,
    c: Array,
    alpha: complex,
    beta: complex,
    trans: bool,
    fill: Fill,
    out_dtype: object,
    precision: Precision | None,
    overflow: Overflow,
    config: Config | str | None,
) -> Traced:
    a, b, trans = operand(name, a), operand(name, b), static(trans)
    if trans not in (False, True):
        raise InvalidProblemError(f"{name}: trans={trans!r} is unknown. Use True or False.")
    problem = RankUpdate(
        (a.shape, b.shape),
        (a.dtype, b.dtype),
        precision_of(precision),
        two_sided="2" in name,
        hermitian=name.startswith("her"),
        trans=bool(trans),
        fill=fill,
    )
    factor = _factor(name, "alpha", alpha, real=name == "herk")
    weight = _factor(name, "beta", beta, real=problem.hermitian)
    c = None if c is None else traced(f"{name}'s c", c)
    if c is not None and c.shape[-2:] != problem.shape[-2:]:
        raise InvalidProblemError(
            f"{name}: c has shape {c.shape}, but must be square like the result, {problem.shape}. "
            f"Check trans={problem.trans}."
        )
    inner = None  # A factor that is applied before the sum.
    order = c.node.order if c is not None and c.shape == problem.shape else None
    c = _addend(name, c, problem.shape, weight)
    if _is(factor, 0):
        a, b = (_without_terms(x, -2 if trans else -1) for x in (a, b))
        problem = replace(problem, shapes=(a.shape, b.shape))
    elif problem.hermitian and factor.dtype.kind == "complex" and not _is(factor, 1):
        # The two products share one sum, so a factor that differs between them goes into `a`.
        if a.dtype.kind != "complex":
            raise InvalidProblemError(
                f"{name}: alpha is complex ({factor}), but a and b are {a.dtype}. Pass a real "
                "alpha, or convert them to a complex type."
            )
        scaled = a * (apply(CONJUGATE, factor) if trans else factor)
        a = derive(nodes.Declare("saturate"), scaled, dtype=a.dtype)
        inner, factor = factor, traced(name, 1)

    product = sums(problem, a, b, *[c] * (c is not None), config=config, order=order)
    if c is not None:
        c = derive(nodes.Mirror(), product, c, dtype=c.dtype, compute=c.node.compute)
    total = product if inner is None else _unless_zero(inner, product)
    value = _blend(total, factor, [], c, weight, rough=_fits_float32(out_dtype))
    side = derive(nodes.SideOf(), product, dtype=S32, compute=S32.compute)
    if problem.hermitian and value.node.compute.kind == "complex":
        if fill == "full":
            value = apply(WHERE, side < 0, apply(CONJUGATE, value), value)
        value = apply(WHERE, side == 0, apply(REAL, value), value)
    inside = result(value, product, out_dtype, overflow)
    if fill == "full":
        return inside
    whole = result(apply(WHERE, side < 0, 0, value), product, out_dtype, overflow)
    return derive(nodes.OneTriangle(fill == "upper"), whole, inside)


def _blend(
    product: Traced,
    alpha: Traced,
    scales: list[Traced],
    c: Traced | None,
    beta: Traced,
    *,
    rough: bool,
) -> Traced:
    """`alpha * scales * product + beta * c`. Integer sums turn float32 if `rough`, else float64."""
    factors = [x for x in (alpha, *scales) if not _is(x, 1) and not _is(alpha, 0)]
    weights = [] if c is None or _is(beta, 1) else [beta]
    others = [*factors, *weights, *([] if c is None else [c])]
    compute = product.node.compute
    if compute.kind == "int" and any(x.dtype.kind in ("float", "complex") for x in others):
        compute = F32 if rough else F64

    def widened(x: Traced) -> Traced:
        wide = promote([x.node.compute, compute.real])
        if x.node.is_number or wide is x.node.compute:
            return x
        return derive(nodes.Declare("saturate"), x, compute=wide)

    value = widened(product)
    if factors:
        value = _unless_zero(alpha, value * functools.reduce(operator.mul, map(widened, factors)))
    if c is not None:
        value += _unless_zero(beta, widened(c) * beta) if weights else widened(c)
    return value


def _is_known(factor: Traced) -> bool:
    """Whether the graph may depend on whether the factor is 0 or 1."""
    return isinstance(factor, Number) and not (factor.node.arguments and factor.parameters)


def _is(factor: Traced, value: int) -> bool:
    return _is_known(factor) and isinstance(factor, Number) and factor.value == value


def _unless_zero(factor: Traced, value: Traced) -> Traced:
    """A factor that turns out to be 0 only on the device still hides NaN and infinity."""
    return value if _is_known(factor) else apply(WHERE, factor == 0, 0, value)


def _fits_float32(out_dtype: object) -> bool:
    dtype: DType = S32 if out_dtype is None else dtype_of(out_dtype)
    return dtype.compute is F32


def _without_terms(x: Traced, axis: int) -> Traced:
    shape = list(x.shape)
    shape[axis] = 0
    return Traced(
        replace(
            x.node,
            operation=nodes.Empty(),
            arguments=(),
            shape=tuple(shape),
            compute=x.dtype.compute,
        )
    )


def _factor(operation: str, name: str, value: object, *, real: bool = False) -> Traced:
    factor = traced(f"{operation}'s {name}", value)
    if math.prod(factor.shape) != 1:
        raise InvalidProblemError(
            f"{operation}: {name} has shape {factor.shape}. Pass a number or a one-element array."
        )
    if real and factor.dtype.kind == "complex":
        if not isinstance(factor, Number) or static(factor).imag != 0:
            raise InvalidProblemError(
                f"{operation}: {name} is complex ({factor}), so the result would not be "
                f"Hermitian. Pass a real {name}."
            )
        return traced(operation, factor.value.real)
    return reshape(factor, ())


def _addend(operation: str, c: Array, shape: Shape, beta: Traced) -> Traced | None:
    if c is None:
        return None
    addend = traced(f"{operation}'s c", c)
    if broadcast_shapes(addend.shape, shape) != shape:
        raise InvalidProblemError(
            f"{operation}: c has shape {addend.shape}, which does not broadcast to the result's "
            f"shape {shape}. Counted from the last axis, each size must be the result's or 1."
        )
    return None if _is(beta, 0) else addend


def _scale(problem: Gemm, side: int, value: Array) -> Traced:
    """The scale of operand `side`, shaped to broadcast against the result."""
    name = f"scale_{'ab'[side]}"
    scale = traced(f"gemm's {name}", value)
    if scale.dtype.kind == "complex" or not (scale.node.is_number or scale.dtype is F32):
        raise InvalidProblemError(f"gemm: {name} is {scale.dtype}. Convert it to float32.")
    if math.prod(scale.shape) == 1:
        return reshape(scale, ())
    a, b = problem.shapes
    lines = (a[-2] if len(a) > 1 else 1, 1) if side == 0 else (1, b[-1] if len(b) > 1 else 1)
    shape, whole = lines if scale.shape == (lines[side],) else scale.shape, problem.batch + lines
    if len(shape) < 2 or broadcast_shapes(shape, whole) != whole:
        raise InvalidProblemError(
            f"gemm: {name} has shape {scale.shape}. Pass one element, or one for each "
            f"{('row of a', 'column of b')[side]}: shape {(lines[side],)} or {whole}."
        )
    kept = [size for size, given in zip(shape[-2:], (a, b), strict=True) if len(given) > 1]
    return reshape(scale, (*shape[:-2], *kept))
