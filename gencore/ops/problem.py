"""What the matrix operations have in common."""

from dataclasses import dataclass
from typing import Literal, get_args

from gencore.core.dtypes import FP8, OPERAND_DTYPES, DType
from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import Shape

Precision = Literal["default", "fast", "tf32", "ieee"]


@dataclass(frozen=True)
class Problem:
    """A validated sum of products of two operands, before any scaling. It knows no strides."""

    shapes: tuple[Shape, Shape]
    dtypes: tuple[DType, DType]
    precision: Precision

    def __post_init__(self) -> None:
        first, second = self.dtypes
        if first is not second and not (first in FP8 and second in FP8):
            raise InvalidProblemError(
                f"{self.name}: the operands are {first} and {second}. Convert one of them: "
                "both must have one type, except that the two fp8 types mix."
            )
        if first not in OPERAND_DTYPES:
            known = ", ".join(map(str, OPERAND_DTYPES))
            raise InvalidProblemError(f"{self.name} cannot multiply {first}. Use one of {known}.")
        if self.precision not in get_args(Precision):
            raise InvalidProblemError(
                f'{self.name}: precision={self.precision!r} is unknown. Use "fast", "tf32" or '
                '"ieee", or leave it out.'
            )

    @property
    def name(self) -> str:
        """The public function's name."""
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        """The result's shape."""
        raise NotImplementedError

    @property
    def terms(self) -> int:
        """The most products that one element of the result sums."""
        raise NotImplementedError

    @property
    def flops(self) -> int:
        """Real multiplications and additions in the textbook algorithm."""
        raise NotImplementedError

    @property
    def flops_per_term(self) -> int:
        """Real operations in one multiply-add."""
        return 8 if self.dtypes[0].kind == "complex" else 2
