"""The matrix product: `alpha * a @ b + beta * c`, into an output apart from `c`."""

from collections.abc import Sequence

from gencore.catalogue import Instance, Variant
from gencore.ops.gemm import Gemm
from gencore.reference import Array, Expected
from gencore.testbed.operations import matrices
from gencore.testbed.operations.operation import Call, Operation, Sums, alignment
from gencore.testbed.parameters import Parameter, Sizes, count


class _GemmCall(Call):
    def expected(self, arrays: Sequence[Array], sums: Sums) -> Expected:
        a, b, *addend = arrays
        return matrices.combination(
            self.problem.dtypes[0],
            (self.keywords["alpha"], sums(self.problem, a, b)),
            *((self.keywords["beta"], Expected.of(c)) for c in addend),
        )


class GemmOperation(Operation):
    """The layout's letters are those of `a` and `b`; `c` and the output are row-major."""

    parameters = (Parameter("m", count), *matrices.PARAMETERS)

    def call(self, variant: Variant, sizes: Sizes) -> Call:
        batch, m, n, k = (sizes[name] for name in ("batch", "m", "n", "k"))
        a = matrices.matrix(batch, m, k, variant.dtypes[0], variant["layout"][0])
        b = matrices.matrix(batch, k, n, variant.dtypes[1], variant["layout"][1])
        c = matrices.matrix(batch, m, n, variant.out_dtype, "n")
        problem = Gemm((a.shape, b.shape), variant.dtypes, variant.precision)
        inputs = (a, b, c) if sizes["beta"] else (a, b)
        return _GemmCall(problem, inputs, c, matrices.keywords(sizes))

    def typical(self, variant: Variant) -> Sizes:
        return {"m": 4096, "n": 4096, "k": 4096, "alpha": 2, "beta": 2}

    def edges(self, instance: Instance) -> list[Sizes]:
        extents, depths = matrices.edge_extents(instance), matrices.edge_depths(instance)
        return [
            {"m": m, "n": n, "k": k, "beta": 2} for m in extents for n in extents for k in depths
        ]

    def spanning(self, instance: Instance, steps: int) -> Sizes:
        (m, n, k), align = instance.tile, alignment(instance.variant)
        return {"m": m + align, "n": n + align, "k": steps * k, "beta": 2}

    def awkward(self, instance: Instance) -> list[Sizes]:
        m, n, k = instance.tile
        return [
            {"m": m + 1, "n": n + 3, "k": 2 * k + 5, "alpha": -3, "beta": 2},
            {**self.spanning(instance, 2), "beta": 0},
        ]
