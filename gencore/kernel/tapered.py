"""A tiling of the `specialized` kernel that skips what lies outside a triangle."""

from dataclasses import dataclass, replace
from typing import ClassVar

from gencore.core.tensor import CACHE_LINE_BYTES
from gencore.kernel.tiling import Tiling
from gencore.kernel.wgmma import ATOM_M, Atom

STRIPS = 4
SIDE = STRIPS * ATOM_M
DIAGONAL_WEIGHT = (STRIPS + 1) / STRIPS
"""The products of a square on the diagonal, which one block takes, over those of a tile."""


@dataclass(frozen=True)
class TaperedTiling(Tiling):
    """Two blocks cover a square, but on the diagonal one does (schedule/tapered.cuh.j2)."""

    tapers: ClassVar[bool] = True

    def __post_init__(self) -> None:
        depth = CACHE_LINE_BYTES // self.scheme.a.size_bytes
        shapes = ((SIDE // 2, SIDE, depth), (ATOM_M, SIDE, depth), (2, 1))
        if (self.threadblock, self.warp, self.cluster[:2]) != shapes or self.scheme.promoted:
            self._refuse("it does not taper")
        super().__post_init__()

    @property
    def handed_bytes(self) -> int:
        """A short strip follows each long one, and is at most half as wide."""
        return self.sums_bytes * 3 // 2

    @property
    def atoms(self) -> list[Atom]:
        """On the diagonal, both operands are read from B's tile."""
        square = replace(self.atom, a_is_k_major=self.b_is_k_major)
        narrow = (replace(square, n=ATOM_M * strips) for strips in range(1, STRIPS + 1))
        return [*dict.fromkeys([self.atom, *narrow])]
