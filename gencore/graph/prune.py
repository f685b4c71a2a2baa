"""Drops the nodes that no output needs."""

from dataclasses import replace

from gencore.ops.nodes import Graph


def prune(graph: Graph) -> Graph:
    """The graph without its unused nodes."""
    needed = set(graph.outputs)
    for node in reversed(graph.nodes):
        if node in needed:
            needed.update(node.arguments)
    return replace(graph, nodes=tuple(node for node in graph.nodes if node in needed))
