"""One module for each kind of operation."""

from typing import get_args

from gencore.catalogue import Variant
from gencore.ops.convolution import Pass
from gencore.testbed.operations.convolution import ConvolutionOperation
from gencore.testbed.operations.gemm import GemmOperation
from gencore.testbed.operations.operation import Call, Operation
from gencore.testbed.operations.rank import RankOperation
from gencore.testbed.parameters import Sizes, with_defaults

__all__ = ["OPERATIONS", "Call", "Operation", "call_of"]

OPERATIONS: dict[str, Operation] = {
    "gemm": GemmOperation(),
    **dict.fromkeys(("syrk", "herk", "syr2k", "her2k"), RankOperation()),
    **{
        f"conv{rank}d_{direction}": ConvolutionOperation(rank, direction)
        for rank in (1, 2, 3)
        for direction in get_args(Pass)
    },
}
"""By the names that `gencore.catalogue.OPTIONS` has."""


def call_of(variant: Variant, sizes: Sizes) -> Call:
    """The call that computes a problem."""
    operation = OPERATIONS[variant.operation]
    return operation.call(variant, with_defaults(operation.parameters, sizes))
