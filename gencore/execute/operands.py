"""The arrays of a call, and the checks on where they lie."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import VECTOR_BYTES, Buffer
from gencore.execute.packing import Bindings
from gencore.kernel.program import Program
from gencore.runtime.arrays import Adapter, Array

Role = Literal["input", "output", "workspace"]

_MAX_OVERLAP_WORK = 100_000
"""Steps that NumPy may take to show that two interleaved arrays are apart."""


@dataclass(frozen=True)
class Operand:
    """An array argument. `array` is its layout: the address in it is only the first call's."""

    name: str
    role: Role
    position: int  # Among the call's arguments, outputs and workspace.
    adapter: Adapter
    array: Array


def check_writable(operand: Operand) -> None:
    """Refuses an output or a workspace that cannot take every element's value."""
    array, name = operand.array, operand.name
    if not array.writable:
        raise InvalidProblemError(
            f"{name} is read-only, or can be reached only through a copy. Pass a writable array, "
            f"or leave {name} out to get a new one."
        )
    if array.negated:
        raise InvalidProblemError(f"{name} is a lazily negated view. Pass {name}.resolve_neg().")
    reach = array.element_bytes
    for step, size in sorted((abs(step), size) for size, step in array.axes):
        if step < reach and array.size_bytes:
            raise InvalidProblemError(
                f"Elements of {name} may overlap each other: its shape is {array.shape} and its "
                f"strides in bytes are {array.strides_bytes}. Pass a dense array or its slice."
            )
        reach += (size - 1) * step


def check_workspace(array: Array, needed_bytes: int) -> None:
    """Refuses a workspace that cannot hold a program's intermediates."""
    if array.size_bytes < needed_bytes:
        raise InvalidProblemError(
            f"workspace has {array.size_bytes:,} bytes, and this call needs {needed_bytes:,}. "
            "Pass a larger one, or leave it out. Misaligned arrays can need more than was planned."
        )
    if needed_bytes and (array.extent != range(array.size_bytes) or array.address % VECTOR_BYTES):
        raise InvalidProblemError(
            f"workspace must be dense and start at a multiple of {VECTOR_BYTES} bytes, but its "
            f"strides in bytes are {array.strides_bytes} and its address is {array.address:#x}. "
            "Pass a newly allocated array."
        )


class Placement:
    """The conditions on a call's addresses. Arrays that no launch touches may be anywhere."""

    def __init__(
        self, program: Program, operands: Sequence[tuple[Operand, Buffer]], touched: set[Buffer]
    ) -> None:
        self._placed = [
            (operand, buffer, operand.array.extent)
            for operand, buffer in operands
            if buffer in touched and operand.array.size_bytes
        ]
        in_place = {
            (program.inputs[i].buffer, program.outputs[o].buffer) for o, i in program.in_place
        }
        # Inputs come first, so the second of a pair is written if either is.
        self._pairs = [
            (first, second, (first[1], second[1]) in in_place)
            for first, second in itertools.combinations(self._placed, 2)
            if second[0].role != "input"
        ]

    def check(self, bindings: Bindings) -> None:
        """Refuses addresses at which a kernel would fault, or overwrite what is still needed."""
        for operand, buffer, extent in self._placed:
            if not 0 < bindings[buffer] + extent.start <= 2**63 - len(extent):
                raise InvalidProblemError(
                    f"{operand.name} has no memory: its address is {bindings[buffer]:#x} and its "
                    f"strides in bytes are {operand.array.strides_bytes}. Pass an array with data."
                )
        for (a, a_buffer, a_extent), (b, b_buffer, b_extent), may_coincide in self._pairs:
            a_at, b_at = bindings[a_buffer], bindings[b_buffer]
            if a_at + a_extent.stop <= b_at + b_extent.start:
                continue
            if b_at + b_extent.stop <= a_at + a_extent.start:
                continue
            if may_coincide and a_at == b_at and _layout(a.array) == _layout(b.array):
                continue
            if _may_share_bytes(a.array.as_numpy(a_at), b.array.as_numpy(b_at)):
                exception = " unless they are exactly the same view" if may_coincide else ""
                raise InvalidProblemError(
                    f"{b.name} overlaps {a.name} in memory, which would corrupt the result"
                    f"{exception}. Pass a separate array as {b.name}, or a copy as {a.name}."
                )


def _layout(array: Array) -> object:
    return array.axes, array.element_bytes


def _may_share_bytes(a: object, b: object) -> bool:
    """Blocks of one matrix interleave without touching. This reads no element."""
    import numpy as np

    return bool(np.may_share_memory(a, b, max_work=_MAX_OVERLAP_WORK))  # type: ignore[arg-type]
