"""A tiling of the `specialized` kernel that skips what lies outside a triangle."""

from dataclasses import dataclass, replace
from typing import ClassVar

from gencore.core.tensor import CACHE_LINE_BYTES
from gencore.kernel.tiling import Tiling
from gencore.kernel.wgmma import ATOM_M, Atom, OperandTile

STRIPS = 4
DIAGONAL_WEIGHT = (STRIPS + 1) / (2 * STRIPS)
"""What a square on the diagonal needs of its products."""


@dataclass(frozen=True)
class TaperedTiling(Tiling):
    """Two blocks cover a square, with narrower instructions on the diagonal (schedule/tapered)."""

    tapers: ClassVar[bool] = True

    def __post_init__(self) -> None:
        side, depth = STRIPS * ATOM_M, CACHE_LINE_BYTES // self.scheme.a.size_bytes
        shapes = ((side // 2, side, depth), (ATOM_M, side, depth), (2, 1))
        if (self.threadblock, self.warp, self.cluster[:2]) != shapes or self.scheme.promoted:
            self._refuse("it does not taper")
        super().__post_init__()

    @property
    def loaded_a(self) -> OperandTile:
        """Each warpgroup's strip is loaded on its own."""
        return replace(self.a, extent=ATOM_M)

    @property
    def atoms(self) -> list[Atom]:
        return [replace(self.atom, n=ATOM_M * strips) for strips in range(1, STRIPS + 1)]
