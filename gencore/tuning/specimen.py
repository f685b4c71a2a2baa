"""A graph's inputs on a device, and the judgement of programs that compute it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gencore.kernel.program import Program
from gencore.ops.nodes import Graph, Node, OneTriangle
from gencore.reference import Array, Expected, Metrics, compare
from gencore.reference.fills import Filler
from gencore.reference.graph import evaluate
from gencore.runtime.device import Device
from gencore.tuning.rig import Guarded, Rig, place, require_room


@dataclass(frozen=True)
class Verdict:
    """Whether a program gave the right result. It is true if so."""

    metrics: tuple[Metrics, ...]  # One for each output.
    stray_writes: str | None

    @property
    def passed(self) -> bool:
        """Whether every element is within its bound, and nothing else was written."""
        return not self.stray_writes and all(metrics.passed for metrics in self.metrics)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        reasons = "; ".join(map(str, filter(None, (self.stray_writes, *self.metrics))))
        return f"{'passed' if self.passed else 'failed'}: {reasons}"


class Specimen:
    """Private copies of the inputs. Those that are given as None get seeded random values."""

    def __init__(
        self,
        graph: Graph,
        program: Program,
        device: Device,
        *,
        arrays: Sequence[Array | None],
        numbers: Sequence[complex],
        given_outputs: Sequence[bool],
    ) -> None:
        require_room(program, device)
        self.device, self.numbers, self._graph = device, numbers, graph
        self._program, self._given_arrays = program, arrays
        given = given_outputs or [False] * len(graph.outputs)
        self._written = list(map(_written, graph.outputs, given))

    @functools.cached_property
    def inputs(self) -> list[Guarded]:
        """On the device."""
        pairs = enumerate(zip(self._program.inputs, self._given_arrays, strict=True))
        arrays = [
            Filler("normal", seed, view.dtype, view.dtype).draw(view) if array is None else array
            for seed, (view, array) in pairs
        ]
        return place(self._program, self.device, arrays)

    @functools.cached_property
    def arrays(self) -> list[Array]:
        """The inputs as the device has them, since strides may repeat elements."""
        return [placed.read()[0] for placed in self.inputs]

    @functools.cached_property
    def expected(self) -> list[Expected]:
        """The reference of each output."""
        return evaluate(self._graph, self.arrays, self.numbers)

    def judge(self, program: Program) -> Verdict:
        """Runs a program once, into poisoned outputs."""
        rig = Rig([program], self.device, self.numbers)
        rig.bind(program, [self.inputs])[0](0)
        results, strays = rig.read(self._written)
        overflows = (node.overflow for node in self._graph.outputs)
        return Verdict(tuple(map(compare, results, self.expected, overflows)), strays)


def _written(output: Node, given: bool) -> Array:
    """A caller's `out` keeps its other triangle."""
    if not (given and isinstance(output.operation, OneTriangle)):
        return np.ones((), bool)
    lower = np.tri(output.shape[-1], dtype=bool)
    return lower.T if output.operation.upper else lower
