"""What the public matrix operations share: their options, and how they join the graph."""

from collections.abc import Sequence
from typing import Any, get_args

from gencore.catalogue import find_instance
from gencore.core.dtypes import DType, dtype_of
from gencore.core.errors import InvalidProblemError
from gencore.graph.values import Number, Traced, derive, product, traced
from gencore.kernel.config import Config
from gencore.ops import nodes
from gencore.ops.epilogue import Overflow
from gencore.ops.problem import Precision, Problem

Array = Any
"""A caller's array or, inside `jit`, a traced value."""


def operand(what: str, value: Array) -> Traced:
    """An array argument of the operation `what`."""
    result = traced(what, value)
    if isinstance(result, Number):
        raise InvalidProblemError(
            f"{what} multiplies arrays, not the number {value}. Pass an array."
        )
    return result


def precision_of(precision: Precision | None) -> Precision:
    """The option as a `Problem` takes it."""
    return "default" if precision is None else precision


def sums(
    problem: Problem,
    a: Traced,
    b: Traced,
    *after: Traced,
    config: Config | str | None,
    order: Sequence[int] | None = None,
) -> Traced:
    """The problem's sums. A new result has the axes `order`, slowest first, or is row-major."""
    if isinstance(config, str):
        config = find_instance(config).config_for(problem)
    if not isinstance(config, Config | None):
        raise InvalidProblemError(
            f"{problem.name}: config={config!r} is neither a gencore.Config nor an instance's name."
        )
    return product(problem, a, b, *after, config=config, order=order)


def result(value: Traced, like: Traced, out_dtype: object, overflow: Overflow) -> Traced:
    """`value` with the layout of the sums `like`, and their type unless `out_dtype` rounds it."""
    declared = derive(
        nodes.Declare(checked_overflow(overflow)), value, dtype=like.dtype, order=like.node.order
    )
    return declared if out_dtype is None else rounded(declared, dtype_of(out_dtype), overflow)


def rounded(value: Traced, dtype: DType, overflow: Overflow) -> Traced:
    """`value`, rounded to `dtype`."""
    if value.node.compute.kind == "complex" and dtype.kind != "complex":
        raise InvalidProblemError(
            f"{value.node.compute} values cannot be cast to {dtype}, which has no imaginary part. "
            "Use complex64 or complex128."
        )
    return derive(
        nodes.Round(checked_overflow(overflow)), value, dtype=dtype, compute=dtype.compute
    )


def checked_overflow(overflow: Overflow) -> Overflow:
    """The option, if it is known."""
    if overflow not in get_args(Overflow):
        raise InvalidProblemError(f'overflow={overflow!r} is unknown. Use "saturate" or "wrap".')
    return overflow
