"""Merges repeated expressions."""

from dataclasses import replace

from gencore.ops.nodes import Graph, Literal, Node


def merge(graph: Graph) -> Graph:
    """The graph with one node for each distinct value."""
    distinct: dict[object, Node] = {}
    kept: dict[Node, Node] = {}
    for node in graph.nodes:
        arguments = tuple(kept[argument] for argument in node.arguments)
        # 0.0 equals -0.0, but their texts differ.
        operation = node.label if isinstance(node.operation, Literal) else node.operation
        key = (operation, arguments, node.shape, node.dtype, node.compute, node.order)
        if key not in distinct:
            distinct[key] = (
                node if arguments == node.arguments else replace(node, arguments=arguments)
            )
        kept[node] = distinct[key]
    outputs = tuple(kept[node] for node in graph.outputs)
    return replace(graph, nodes=tuple(distinct.values()), outputs=outputs)
