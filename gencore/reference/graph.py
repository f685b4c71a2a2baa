"""Any graph, evaluated node by node in wide precision."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gencore.core.dtypes import DType
from gencore.ops import nodes
from gencore.ops.nodes import Graph, Node
from gencore.ops.pointwise import ADD
from gencore.ops.rank import RankUpdate
from gencore.reference.expected import Expected, propagate
from gencore.reference.rounding import Array
from gencore.reference.sums import expected_products


@np.errstate(all="ignore")
def evaluate(
    graph: Graph, arrays: Sequence[ArrayLike], numbers: Sequence[complex] = ()
) -> list[Expected]:
    """Each output before it is stored, from the function's arrays and numbers in their order.

    Storing rounds it with its node's `overflow`. A triangular result has zeros outside.
    """
    values: dict[Node, Expected] = {}
    for node in graph.nodes:
        match node.operation:
            case nodes.Input(position):
                values[node] = Expected.of(arrays[position])
            case nodes.Parameter(position):
                values[node] = Expected.of(numbers[position])
            case _:
                values[node] = _evaluate(node, [values[argument] for argument in node.arguments])
    return [values[node] for node in graph.outputs]


def _evaluate(node: Node, arguments: list[Expected]) -> Expected:
    match node.operation:
        case nodes.Literal(value):
            return Expected.of(value)
        case nodes.Empty():
            return Expected.of(np.zeros(node.shape, node.dtype.numpy))
        case nodes.Product(problem):
            a, b = (
                value if source.is_rounded else value.cast(source.dtype, source.overflow)
                for value, source in zip(arguments[:2], node.arguments, strict=False)
            )
            sums = expected_products(problem, a, b)
            return _mirrored(sums, node) if isinstance(problem, RankUpdate) else sums
        case nodes.Map(function, dtypes):
            converted = list(map(_converted, arguments, dtypes))
            result = propagate(lambda *xs: function.numpy(np, *xs), converted, dtypes[-1])
            if function.tolerance:
                relative, absolute = function.tolerance
                slack = np.nan_to_num(relative * abs(result.values), posinf=0) + absolute
                result = Expected(result.values, result.error + slack)
            return _converted(result, node.compute)
        case nodes.Round(overflow):
            return arguments[0].cast(node.dtype, overflow)
        case nodes.Permute(order):
            return arguments[0].map(lambda x: x.transpose(order))
        case nodes.Reshape(shape):
            return arguments[0].map(lambda x: x.reshape(shape))
        case nodes.Reduce(function, axes) if function is ADD:
            return _converted(arguments[0], node.compute).sum(axes, node.compute)
        case nodes.Reduce(_, axes):
            return arguments[0].map(lambda x: x.max(axes, keepdims=True))
        case nodes.SideOf():
            return Expected.of(np.broadcast_to(_side(node.arguments[0]), node.shape))
        case nodes.Mirror():
            spread = arguments[1].map(lambda x: np.broadcast_to(x, node.shape))
            return _mirrored(spread, node.arguments[0])
    return _converted(arguments[0], node.compute)


def _converted(value: Expected, dtype: DType) -> Expected:
    """The same values in the wide type of `dtype`'s kind."""
    wide = {"bool": bool, "int": np.int64, "float": float, "complex": complex}[dtype.kind]
    return Expected(np.asarray(value.values).astype(wide, copy=False), np.asarray(value.error))


def _side(product: Node) -> Array:
    operation = product.operation
    assert isinstance(operation, nodes.Product)
    assert isinstance(operation.problem, RankUpdate)
    below = np.sign(np.subtract.outer(*[np.arange(product.shape[-1])] * 2))
    return np.asarray(-below if operation.problem.fill == "upper" else below)


def _mirrored(value: Expected, product: Node) -> Expected:
    return value.map(lambda x: np.where(_side(product) >= 0, x, x.mT))
