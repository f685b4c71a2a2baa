"""Picks cheaper spellings of functions whose values are about to lose most of their bits."""

from collections.abc import Sequence
from dataclasses import replace

from gencore.core.dtypes import F32, DType
from gencore.ops import nodes
from gencore.ops.nodes import Graph, Node
from gencore.ops.pointwise import MULTIPLY, NEGATE, ROUGH


def roughen(graph: Graph, stored_as: Sequence[DType]) -> Graph:
    """Uses a function's rough form where only floats of 16 bits or fewer depend on its value."""
    exact = {
        node for node, dtype in zip(graph.outputs, stored_as, strict=True) if not _is_narrow(dtype)
    }
    for node in reversed(graph.nodes):
        match node.operation:
            case nodes.Round():
                hides_error = _is_narrow(node.dtype)
            case nodes.Product():
                hides_error = _is_narrow(node.arguments[0].dtype) and len(node.arguments) == 2
            case nodes.Map(function):  # Products keep a relative error as it is.
                hides_error = function in (MULTIPLY, NEGATE) and node not in exact
            case operation:
                is_copy = isinstance(operation, nodes.Permute | nodes.Reshape | nodes.Declare)
                hides_error = is_copy and node not in exact
        if not hides_error:
            exact.update(node.arguments)

    changed: dict[Node, Node] = {}
    for node in graph.nodes:
        operation = node.operation
        may_be_rough = node not in exact and node.compute is F32
        if may_be_rough and isinstance(operation, nodes.Map) and operation.function in ROUGH:
            operation = replace(operation, function=ROUGH[operation.function])
        if operation is not node.operation or any(x in changed for x in node.arguments):
            arguments = tuple(changed.get(x, x) for x in node.arguments)
            changed[node] = replace(node, operation=operation, arguments=arguments)
    return replace(
        graph,
        nodes=tuple(changed.get(node, node) for node in graph.nodes),
        outputs=tuple(changed.get(node, node) for node in graph.outputs),
    )


def _is_narrow(dtype: DType) -> bool:
    return dtype.kind == "float" and dtype.size_bytes <= 2
