"""What the testbed, the profiler and the generator need to know about an operation."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import gencore
from gencore.catalogue import Instance, Variant
from gencore.core.errors import UnsupportedError
from gencore.core.numbers import is_number
from gencore.core.tensor import VECTOR_BYTES, TensorSpec
from gencore.kernel.config import Config
from gencore.ops.problem import Problem
from gencore.reference import Array, Expected
from gencore.testbed.parameters import Parameter, Sizes, one_of

Sums = Callable[[Problem, Any, Any], Expected]
"""Gives a problem's sums of products, from its two operands."""

OVERFLOW = Parameter("overflow", one_of("saturate", "wrap"), "saturate")


@dataclass(frozen=True)
class Call:
    """One call of a public function, without its data. By default it gives the bare sums."""

    problem: Problem
    inputs: tuple[TensorSpec, ...]  # The array arguments, in order.
    output: TensorSpec
    keywords: Mapping[str, Any]  # All the others but `out`, `precision` and `config`.

    @property
    def operands(self) -> tuple[TensorSpec, ...]:
        """The inputs that are multiplied. Any other is added, and is like the output."""
        return self.inputs[:2]

    @property
    def size_bytes(self) -> int:
        """The least that it reads and writes."""
        moved = [
            math.prod(spec.shape) * spec.dtype.size_bytes for spec in (*self.inputs, self.output)
        ]
        count = len(self.operands)
        return sum(moved[:count]) + round(sum(moved[count:]) * self._written_share)

    @property
    def _written_share(self) -> float:
        return 1

    @property
    def numbers(self) -> list[complex]:
        """The keywords that are run-time values."""
        return [*filter(is_number, self.keywords.values())]

    def plan(self, config: Config | None, **where: Any) -> gencore.Plan:
        """Plans it for a `device` or an `arch`."""
        return gencore.plan(
            getattr(gencore, self.problem.name),
            *self.inputs,
            **self.keywords,
            precision=self.problem.precision,
            config=config,
            out=self.output,
            **where,
        )

    def validate(self) -> None:
        """Raises InvalidProblemError if the public function would."""
        with contextlib.suppress(UnsupportedError):
            self.plan(None, arch="sm_90a")

    def arrays(self, draw: Callable[[TensorSpec], Array]) -> list[Array]:
        """The inputs' values."""
        return [draw(spec) for spec in self.inputs]

    def expected(self, arrays: Sequence[Array], sums: Sums) -> Expected:
        """The result, before it is rounded to the output's type."""
        a, b = arrays
        return sums(self.problem, a, b)

    def written(self) -> Array:
        """Which elements of the output the call writes, as a mask that broadcasts to it."""
        return np.ones((), bool)

    def objection(self, result: Array) -> str | None:
        """What is wrong with a result, beyond errors in its values."""
        return None


class Operation(ABC):
    """Turns sizes into calls, and derives an instance's test sizes.

    The sizes that it derives may leave out parameters that have defaults.
    """

    parameters: ClassVar[tuple[Parameter, ...]]
    batch_parameter: ClassVar[str] = "batch"

    @abstractmethod
    def call(self, variant: Variant, sizes: Sizes) -> Call:
        """Raises InvalidProblemError if the sizes do not describe a problem."""

    @abstractmethod
    def typical(self, variant: Variant) -> Sizes:
        """A large, aligned problem. Its kernels are the ones that `gencore generate` writes."""

    @abstractmethod
    def edges(self, instance: Instance) -> list[Sizes]:
        """Problems at the edges of the instance's tile and pipeline."""

    @abstractmethod
    def spanning(self, instance: Instance, steps: int) -> Sizes:
        """A problem a little larger than one tile, whose sums take about `steps` steps of K."""

    @abstractmethod
    def awkward(self, instance: Instance) -> list[Sizes]:
        """Problems that need other kernels than the rest: unaligned ones, or other scalars."""


def alignment(variant: Variant) -> int:
    """Operand elements in 128 bits."""
    return VECTOR_BYTES // variant.dtypes[0].size_bytes
