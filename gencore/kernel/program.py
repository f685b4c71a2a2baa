"""A whole lowered graph: launches, and the memory that they use."""

from collections.abc import Mapping
from dataclasses import dataclass

from gencore.core.tensor import Buffer, View
from gencore.kernel.launch import Launch

WORKSPACE_ALIGNMENT_BYTES = 256


@dataclass(frozen=True)
class Program:
    """Launches that run in order on one stream."""

    launches: tuple[Launch, ...]
    inputs: tuple[View, ...]  # One for each array argument, in order.
    scalars: tuple[str, ...]  # The names of the run-time numbers, in order.
    outputs: tuple[View, ...]  # Each is all of a buffer of its own: the caller's `out`, or new.
    offsets: Mapping[Buffer, int]  # Where in the workspace every other buffer starts, in bytes.
    workspace_bytes: int
    in_place: frozenset[tuple[int, int]]  # (output, input) pairs that may be exactly one array.
