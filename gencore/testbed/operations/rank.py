"""Rank-k and rank-2k updates, with sentinels wherever they must not read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from gencore.catalogue import Instance, Variant
from gencore.core.tensor import TensorSpec
from gencore.ops.rank import Fill, RankUpdate
from gencore.reference import Array, Expected, widen
from gencore.testbed.operations import matrices
from gencore.testbed.operations.operation import Call, Operation, Sums, alignment
from gencore.testbed.parameters import Sizes


@dataclass(frozen=True)
class _RankCall(Call):
    problem: RankUpdate

    @property
    def operands(self) -> tuple[TensorSpec, ...]:
        return self.inputs[: 1 + self.problem.two_sided]

    @property
    def _written_share(self) -> float:
        n = self.output.shape[-1]
        return 1 if self.problem.fill == "full" else (n + 1) / (2 * n)

    def arrays(self, draw: Callable[[TensorSpec], Array]) -> list[Array]:
        """One triangle of `c` stands for a symmetric matrix. The rest of it holds sentinels."""
        arrays = super().arrays(draw)
        for c in arrays[len(self.operands) :]:
            c[..., ~self._triangle()] = 111 if c.dtype.kind == "i" else np.nan
            if self.problem.hermitian and c.dtype.kind == "c":
                c.imag[..., self._diagonal()] = np.nan
        return arrays

    def expected(self, arrays: Sequence[Array], sums: Sums) -> Expected:
        problem, alpha = self.problem, self.keywords["alpha"]
        a, b, *addend = arrays if problem.two_sided else (arrays[0], *arrays)
        if problem.hermitian and alpha.imag:  # The second product takes its conjugate.
            scaled = matrices.combination(problem.dtypes[0], (alpha, Expected.of(a)))
            update = (1, sums(problem, scaled, b))
        else:
            update = (alpha, sums(problem, a, b))
        addends = ((self.keywords["beta"], Expected.of(self._symmetric(c))) for c in addend)
        return matrices.combination(problem.dtypes[0], update, *addends)

    def written(self) -> Array:
        return super().written() if self.problem.fill == "full" else self._triangle()

    def objection(self, result: Array) -> str | None:
        values = widen(result)
        if self.problem.hermitian and values[..., self._diagonal()].imag.any():
            return "the diagonal is not real"
        if self.problem.fill == "full" and (values != self._mirrored(values)).any():
            return "the two triangles differ"
        return None

    def _diagonal(self) -> Array:
        return np.eye(self.output.shape[-1], dtype=bool)

    def _triangle(self) -> Array:
        """The part of `c` that is read."""
        lower = np.tri(self.output.shape[-1], dtype=bool)
        return lower.T if self.problem.fill == "upper" else lower

    def _mirrored(self, values: Array) -> Array:
        return values.conj().mT if self.problem.hermitian else values.mT

    def _symmetric(self, c: Array) -> Array:
        values = np.where(self._triangle(), widen(c), self._mirrored(widen(c)))
        return np.where(self._diagonal(), values.real, values) if self.problem.hermitian else values


class RankOperation(Operation):
    """The layout's letters are those of the operands, and of `c` and the output."""

    parameters = matrices.PARAMETERS

    def call(self, variant: Variant, sizes: Sizes) -> Call:
        batch, n, k = (sizes[name] for name in ("batch", "n", "k"))
        a, b = (matrices.matrix(batch, n, k, t, variant["layout"][0]) for t in variant.dtypes)
        c = matrices.matrix(batch, n, n, variant.out_dtype, variant["layout"][1])
        problem = RankUpdate(
            (a.shape, b.shape),
            variant.dtypes,
            variant.precision,
            two_sided=variant.operation.endswith("2k"),
            hermitian=variant.operation.startswith("her"),
            trans=False,
            fill=cast(Fill, variant["fill"]),
        )
        operands = (a, b) if problem.two_sided else (a,)
        inputs = (*operands, c) if sizes["beta"] else operands
        return _RankCall(problem, inputs, c, {**matrices.keywords(sizes), "fill": problem.fill})

    def typical(self, variant: Variant) -> Sizes:
        return {"n": 4096, "k": 4096, "alpha": 2, "beta": 2}

    def edges(self, instance: Instance) -> list[Sizes]:
        extents, depths = matrices.edge_extents(instance), matrices.edge_depths(instance)
        return [{"n": n, "k": k, "beta": 2} for n in extents for k in depths]

    def spanning(self, instance: Instance, steps: int) -> Sizes:
        m, n, k = instance.tile
        return {"n": max(m, n) + alignment(instance.variant), "k": steps * k, "beta": 2}

    def awkward(self, instance: Instance) -> list[Sizes]:
        m, n, k = instance.tile
        variant = instance.variant
        takes_complex = variant.dtypes[0].kind == "complex" and variant.operation != "herk"
        return [
            {
                "n": max(m, n) + 3,
                "k": 2 * k + 5,
                "alpha": 2 - 3j if takes_complex else -3,
                "beta": 2,
            },
            {**self.spanning(instance, 2), "beta": 0},
        ]
