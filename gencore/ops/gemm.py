"""The matrix product, with the shapes of NumPy's `matmul`."""

import math
from dataclasses import dataclass

from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import Shape, broadcast_shapes
from gencore.ops.problem import Problem


@dataclass(frozen=True)
class Gemm(Problem):
    """`a @ b`. A 1-D `a` is one row and a 1-D `b` one column; the result lacks that axis."""

    def __post_init__(self) -> None:
        super().__post_init__()
        a, b = self.shapes
        if not a or not b:
            raise InvalidProblemError(
                f"gemm: a has shape {a} and b has shape {b}; each needs at least one axis."
            )
        b_rows = b[-2:][0]
        if a[-1] != b_rows:
            hint = "Pass b transposed" if a[-1] == b[-1] else "Make those two sizes equal"
            raise InvalidProblemError(
                f"gemm: a of shape {a} has {a[-1]} columns, but b of shape {b} has {b_rows} "
                f"rows. {hint}."
            )
        if broadcast_shapes(a[:-2], b[:-2]) is None:
            raise InvalidProblemError(
                f"gemm: the batch axes {a[:-2]} of a and {b[:-2]} of b do not broadcast. "
                "Each pair of sizes must be equal or hold a 1."
            )

    @property
    def name(self) -> str:
        return "gemm"

    @property
    def batch(self) -> Shape:
        """The broadcast batch axes."""
        return broadcast_shapes(*(shape[:-2] for shape in self.shapes)) or ()

    @property
    def shape(self) -> Shape:
        a, b = self.shapes
        return (*self.batch, *a[-2:-1], *b[1:][-1:])

    @property
    def terms(self) -> int:
        return self.shapes[0][-1]

    @property
    def flops(self) -> int:
        return math.prod(self.shape) * self.terms * self.flops_per_term
