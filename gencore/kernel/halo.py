"""The `halo` kernel: `specialized`, with one load of pixels serving a whole row of taps.

A wgmma operand may start at any line. So with a few more lines in the tile, its halo, each tap
along the last axis is the same tile from another line on.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from gencore.core.arithmetic import round_up
from gencore.kernel.config import KernelName
from gencore.kernel.tensor_map import MAX_BOX, MAX_IM2COL_PIXELS
from gencore.kernel.tiling import Tiling
from gencore.kernel.wgmma import SWIZZLE_ROWS, Atom, OperandTile


@dataclass(frozen=True)
class _HaloTile(OperandTile):
    """Lines are pixels, and `shifts` says where each tap's first lies."""

    shifts: tuple[int, ...]

    @property
    def lines(self) -> int:
        # B follows a K-major A, and must start a swizzle pattern of any width.
        whole = 1024 // self.line_bytes if self.k_major else 1
        unit = math.lcm(SWIZZLE_ROWS * self.sharers, whole)
        return round_up(super().lines + max(self.shifts), unit)

    @property
    def line_bytes(self) -> int:
        if self.k_major:
            return super().line_bytes
        return self.warp_extent // len(self.shifts) * self.dtype.size_bytes

    @property
    def panel_elements(self) -> int:
        return self.line_elements if self.k_major else self.warp_extent

    @property
    def next_panel_bytes(self) -> int:
        return self.line_bytes * self.shifts[:2][-1] or self.panel_bytes

    @property
    def plane_bytes(self) -> int:
        along = self.depth if self.k_major else self.extent
        return along // self.panel_elements * self.panel_bytes


@dataclass(frozen=True)
class _HaloTiling(Tiling):
    kernel: ClassVar[KernelName] = "halo"

    shifts: tuple[int, ...]  # For each tap of a row of the filter, its line in the halo.

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(self.a.share_lines, self.b.share_lines) > MAX_IM2COL_PIXELS:
            self._refuse(f"a halo of {max(self.shifts)} pixels is more than one load can hold")


@dataclass(frozen=True)
class TapHalo(_HaloTiling):
    """For fprop and dgrad. A has the halo, and B has a plane for each tap."""

    @cached_property
    def a(self) -> OperandTile:
        return _HaloTile(**vars(super().a), shifts=self.shifts)

    @cached_property
    def b(self) -> OperandTile:
        return replace(super().b, planes=len(self.shifts))

    @property
    def a_lines(self) -> tuple[int, ...]:
        return self.shifts


@dataclass(frozen=True)
class PixelHalo(_HaloTiling):
    """For wgrad. B has the halo, and an instruction reads `channels` of each tap from one panel."""

    channels: int

    def __post_init__(self) -> None:
        if self.warp[1] % self.atom.n or self.atom.n > MAX_BOX:
            self._refuse(
                f"warp's n must be a multiple of {len(self.shifts)} taps times {self.channels} "
                f"channels, and that at most {MAX_BOX}"
            )
        super().__post_init__()

    @property
    def boxed_sides(self) -> tuple[int, ...]:
        return self.threadblock[::2]

    @cached_property
    def atom(self) -> Atom:
        return Atom(self.scheme, len(self.shifts) * self.channels, False, False)

    @cached_property
    def b(self) -> OperandTile:
        return _HaloTile(**vars(super().b), shifts=self.shifts)
