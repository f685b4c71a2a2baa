"""Tilings of the `specialized` kernel that skip what lies outside a triangle."""

from dataclasses import dataclass, replace
from typing import ClassVar

from gencore.core.arithmetic import ceil_div
from gencore.core.tensor import CACHE_LINE_BYTES
from gencore.kernel.tiling import Tiling
from gencore.kernel.wgmma import ATOM_M, Atom

STRIPS = 4
SIDE = STRIPS * ATOM_M


@dataclass(frozen=True)
class TaperedTiling(Tiling):
    """Two blocks cover a square, but on the diagonal one does (schedule/tapered.cuh.j2)."""

    tapers: ClassVar[bool] = True
    diagonal_weight: ClassVar[float] = (STRIPS + 1) / STRIPS  # A block's products, over a tile's.

    @staticmethod
    def diagonal_items(rows: int) -> int:
        """What the clusters have to take of one matrix's diagonal."""
        return ceil_div(rows, 2 * SIDE)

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


@dataclass(frozen=True)
class StripTiling(TaperedTiling):
    """Blocks divide the diagonal by strips, so none need divide its K (schedule/strips.cuh.j2)."""

    parts_squares: ClassVar[bool] = True
    diagonal_weight: ClassVar[float] = 1 / 2

    @staticmethod
    def diagonal_items(rows: int) -> int:
        squares = ceil_div(rows, SIDE)
        return squares + ceil_div(squares, 4)

    @property
    def handed_bytes(self) -> int:
        return self.sums_bytes
