"""Random inputs, made on the GPU."""

import math
from collections.abc import Sequence

import torch

from gencore.core.tensor import TensorSpec
from gencore.tuning.timing import input_set_count

from .operands import input_specs
from .rows import Row

Arrays = tuple[torch.Tensor, ...]

DEVICE = "cuda"
_ALIGNMENT = 256  # Elements between the starts of two copies are a multiple of this.


def random_sets(specs: Sequence[TensorSpec]) -> list[Arrays]:
    """Enough sets of arrays that none is still in the L2 cache when its turn comes again."""
    count = input_set_count(sum(math.prod(spec.shape) * spec.dtype.size_bytes for spec in specs))
    return list(
        zip(*(random_copies(spec, count, i > 2) for i, spec in enumerate(specs)), strict=True)
    )


def random_copies(spec: TensorSpec, count: int, coarse: bool = False) -> Arrays:
    """Normal values, or bytes over their whole range.

    Coarse values are sixteenths near 1. Batch norm's vectors are, so that its arithmetic is exact
    and no rounding decides which side of a ReLU an element falls on.
    """
    dtype = getattr(torch, spec.dtype.name)
    pitch = math.ceil(math.prod(spec.shape) / _ALIGNMENT) * _ALIGNMENT
    if coarse:
        values = torch.randint(8, 24, (count * pitch,), device=DEVICE) / 16
    elif spec.dtype.kind == "int":
        values = torch.randint(-128, 128, (count * pitch,), dtype=dtype, device=DEVICE)
    else:
        values = torch.randn(
            count * pitch, dtype=getattr(torch, spec.dtype.compute.name), device=DEVICE
        )
    copies: Arrays = (
        values.to(dtype).as_strided((count, *spec.shape), (pitch, *spec.strides)).unbind()
    )
    return copies


def empty(spec: TensorSpec) -> torch.Tensor:
    """An array that only lends its shape, strides and type. Making it runs no kernel."""
    return torch.empty_strided(
        spec.shape, spec.strides, dtype=getattr(torch, spec.dtype.name), device=DEVICE
    )


def empty_inputs(row: Row) -> Arrays:
    return tuple(map(empty, input_specs(row)))
