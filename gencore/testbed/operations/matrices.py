"""What the matrix product and the rank updates share."""

import numpy as np

from gencore.catalogue import Instance
from gencore.core.dtypes import F32, DType
from gencore.core.tensor import TensorSpec, contiguous_strides
from gencore.reference import Expected
from gencore.reference.rounding import FORMATS
from gencore.testbed.operations.operation import OVERFLOW, alignment
from gencore.testbed.parameters import Parameter, Sizes, count, number

PARAMETERS = (
    Parameter("n", count),
    Parameter("k", count),
    Parameter("batch", count, 1),
    Parameter("alpha", number, 1),
    Parameter("beta", number, 0),
    OVERFLOW,
)


def matrix(batch: int, rows: int, columns: int, dtype: DType, layout: str) -> TensorSpec:
    """Row-major for the layout n, column-major for t. One batch has no batch axis."""
    shape = (batch, rows, columns)
    strides = contiguous_strides(shape, (0, 1, 2) if layout == "n" else (0, 2, 1))
    first = 0 if batch > 1 else 1
    return TensorSpec(shape[first:], dtype, strides[first:])


def keywords(sizes: Sizes) -> dict[str, object]:
    """The parameters that are passed on as they are."""
    return {name: sizes[name] for name in ("alpha", "beta", "overflow")}


def edge_extents(instance: Instance) -> list[int]:
    """Far less than a tile, and several tiles with a ragged last one."""
    align = alignment(instance.variant)
    return [align, 512 - 2 * align]


def edge_depths(instance: Instance) -> list[int]:
    """Less than one step of K, then just under once and three times around the pipeline."""
    align, ring = alignment(instance.variant), instance.tile[2] * instance.stages
    return [align, ring - align, 3 * ring - align]


def combination(dtype: DType, *terms: tuple[complex, Expected]) -> Expected:
    """The sum of a few scaled terms, as an epilogue computes it for operands of `dtype`."""
    values = np.asarray(sum(scale * term.values for scale, term in terms))
    if values.dtype.kind == "i":
        return Expected.of(values)
    format = FORMATS.get(dtype.compute.real, FORMATS[F32])
    error = sum(
        (abs(scale.real) + abs(scale.imag)) * (term.error + 4 * format.roundoff * abs(term.values))
        for scale, term in terms
    )
    return Expected(values, np.asarray(error + format.smallest))
