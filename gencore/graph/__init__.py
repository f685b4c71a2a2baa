"""Tracing, and the passes that turn a graph into stages and their memory."""

from gencore.graph.trace import trace
from gencore.graph.values import Traced

__all__ = ["Traced", "trace"]
