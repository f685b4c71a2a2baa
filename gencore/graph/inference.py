"""The types that a pointwise function computes in and gives."""

from gencore.core.dtypes import BOOL, F32, F64, DType
from gencore.core.errors import InvalidProblemError, UnsupportedError
from gencore.ops import pointwise
from gencore.ops.nodes import Node
from gencore.ops.pointwise import Function
from gencore.ops.promotion import promote


def types_of(function: Function, operands: list[Node]) -> tuple[DType, DType, tuple[DType, ...]]:
    """The result's type and compute type, and the type that each operand is converted to."""
    conditions = int(function is pointwise.WHERE)
    values = operands[conditions:]
    weak = [x.dtype for x in values if x.is_number]
    if function.result == "float":
        weak.append(F64)
    arrays = [x for x in values if not x.is_number]
    dtype = promote((x.dtype for x in arrays), weak)
    compute = promote((x.compute for x in arrays), weak)
    if not arrays and not all(x.is_number for x in operands) and dtype is F64:
        dtype = compute = F32  # where(mask, 1.0, 0.0)
    if compute.kind == "complex" and not function.takes_complex:
        raise UnsupportedError(
            f"{function.name} is not defined for {compute} values. Take gencore.abs of them first."
        )
    if compute is BOOL and function in (pointwise.SUBTRACT, pointwise.NEGATE):
        raise InvalidProblemError(
            f"{function.name} is not defined for bool values. Cast them to a number type first."
        )
    dtypes = [BOOL] * conditions + [compute] * len(values)
    # A real factor or divisor scales each component of a complex number.
    for position in {pointwise.MULTIPLY: (0, 1), pointwise.DIVIDE: (1,)}.get(function, ()):
        if values[position].compute.kind != "complex":
            dtypes[position] = compute.real
    if function.result == "bool":
        return BOOL, BOOL, tuple(dtypes)
    if function.result == "real":
        return dtype.real, compute.real, tuple(dtypes)
    return dtype, compute, tuple(dtypes)
