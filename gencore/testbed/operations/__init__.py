"""One module for each kind of operation."""

from gencore.catalogue import Variant
from gencore.testbed.operations.gemm import GemmOperation
from gencore.testbed.operations.operation import Call, Operation
from gencore.testbed.operations.rank import RankOperation
from gencore.testbed.parameters import Sizes, with_defaults

__all__ = ["OPERATIONS", "Call", "Operation", "call_of"]

OPERATIONS: dict[str, Operation] = {
    "gemm": GemmOperation(),
    **dict.fromkeys(("syrk", "herk", "syr2k", "her2k"), RankOperation()),
}
"""By the names that `gencore.catalogue.OPTIONS` has."""


def call_of(variant: Variant, sizes: Sizes) -> Call:
    """The call that computes a problem."""
    operation = OPERATIONS[variant.operation]
    return operation.call(variant, with_defaults(operation.parameters, sizes))
