"""Runs a function on traced values and keeps the graph that it builds."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gencore.core.errors import InvalidProblemError
from gencore.core.numbers import is_number
from gencore.core.tensor import TensorSpec, View
from gencore.graph.recording import CURRENT, Recording
from gencore.graph.values import Traced, number, traced
from gencore.ops.nodes import Graph, Input, Node, Parameter, axis_order


def trace(fn: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Graph:
    """The graph of `fn`. Specs stand for arrays, and numbers become run-time parameters.

    The graph holds for numbers of the same type that are 0 or 1 where these are, and equal to
    these where its `fixed` names them.
    """
    name = getattr(fn, "__name__", type(fn).__name__)
    inputs: list[Input] = []
    parameters: list[Parameter] = []

    def stand_in(label: str, value: Any) -> Any:
        if isinstance(value, TensorSpec):
            inputs.append(Input(len(inputs), label, value))
            order = axis_order(View.of(label, value).strides)
            return Traced(
                Node(inputs[-1], (), value.shape, value.dtype, value.dtype.compute, order)
            )
        if is_number(value):
            parameters.append(Parameter(len(parameters), label))
            return number(parameters[-1], value)
        return value

    recording = Recording()
    token = CURRENT.set(recording)
    try:
        positional = list(map(stand_in, positional_names(fn, len(args)), args))
        result = fn(*positional, **{key: stand_in(key, value) for key, value in kwargs.items()})
        single = not isinstance(result, tuple | list)
        results = [result] if single else result
        if result is None or not results:
            raise InvalidProblemError(
                f"{name} returns {result}. Return an array or a tuple of them."
            )
        outputs = tuple(traced(f"The result of {name}", value).node for value in results)
    finally:
        CURRENT.reset(token)
    nodes, fixed = tuple(recording.nodes), frozenset(recording.fixed)
    return Graph(name, nodes, tuple(inputs), tuple(parameters), outputs, single, fixed)


def positional_names(function: Callable[..., Any], count: int) -> list[str]:
    """A different name for each positional argument."""
    parameters = inspect.signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [*names[:count], *(f"argument {index}" for index in range(len(names), count))]
