"""Rank-k and rank-2k updates, with the meaning that the reference BLAS gives them."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import Shape, broadcast_shapes
from gencore.ops.problem import Problem

Fill = Literal["lower", "upper", "full"]


@dataclass(frozen=True)
class RankUpdate(Problem):
    """`a @ b'`, plus `b @ a'` if `two_sided`; with `trans`, `a' @ b` and `b' @ a`.

    The prime is the transpose, conjugated if `hermitian`. Rank-k passes `a` as both operands.
    """

    two_sided: bool
    hermitian: bool
    trans: bool
    fill: Fill

    def __post_init__(self) -> None:
        super().__post_init__()
        a, b = self.shapes
        if self.fill not in get_args(Fill):
            raise InvalidProblemError(
                f'{self.name}: fill={self.fill!r} is unknown. Use "lower", "upper" or "full".'
            )
        if min(len(a), len(b)) < 2:
            raise InvalidProblemError(
                f"{self.name}: an operand has shape {min(a, b, key=len)}, but needs at least two "
                "axes. Reshape a vector to one column."
            )
        if a[-2:] != b[-2:] or broadcast_shapes(a, b) is None:
            raise InvalidProblemError(
                f"{self.name}: a has shape {a} and b has shape {b}. Their last two axes must be "
                "equal, and their batch axes must broadcast."
            )

    @property
    def name(self) -> str:
        return f"{'her' if self.hermitian else 'syr'}{'2k' if self.two_sided else 'k'}"

    @property
    def shape(self) -> Shape:
        n = self.shapes[0][-1 if self.trans else -2]
        return (*(broadcast_shapes(*self.shapes) or ())[:-2], n, n)

    @property
    def terms(self) -> int:
        return self.shapes[0][-2 if self.trans else -1] * (2 if self.two_sided else 1)

    @property
    def flops(self) -> int:
        triangle = math.prod(self.shape[:-1]) * (self.shape[-1] + 1) // 2
        return triangle * self.terms * self.flops_per_term
