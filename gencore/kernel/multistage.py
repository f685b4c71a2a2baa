"""The `multistage` kernel: its shapes, their legality, and its budget of registers and memory."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NoReturn

from gencore.core.errors import UnsupportedError
from gencore.core.tensor import VECTOR_BYTES
from gencore.kernel.config import Config
from gencore.kernel.drivers import STRIP_ROWS, Fragments, RowsDriver
from gencore.kernel.epilogue import EpilogueSpec
from gencore.kernel.multipliers import WARP_THREADS, Layout, Multiplier, PaddedTile
from gencore.kernel.parts import Part, check_stages, headers_of
from gencore.kernel.target import Target

_MAX_WARPS = 16
_MAX_RESIDENT_BLOCKS = 16
_USEFUL_STAGES = 6
_FILE_REGISTERS = 2**14  # In each of an SM's four quarters, among which warps are dealt out.
_MAX_REGISTERS = 255
_WORKING_REGISTERS = 40  # What the main loop needs beside sums, operands and copies.
_SPARE_REGISTERS = 24  # Another block is let in only if this many more are left for the epilogue.


@dataclass(frozen=True)
class Tiling:
    """A legal way to cut a product among blocks and warps. Others cannot be constructed."""

    multiplier: Multiplier
    layouts: tuple[Layout, Layout]
    threadblock: tuple[int, ...]
    warp: tuple[int, ...]

    def __post_init__(self) -> None:
        (m, n, k), (warp_m, warp_n, warp_k) = self.threadblock, self.warp
        multiplier = self.multiplier
        if warp_m % STRIP_ROWS or warp_n % multiplier.atom_n or warp_k % multiplier.atom_k:
            self._refuse(
                f"warp must be a multiple of {(STRIP_ROWS, multiplier.atom_n, multiplier.atom_k)}"
            )
        if math.gcd(n, k) * multiplier.dtype.size_bytes % VECTOR_BYTES:
            self._refuse(f"the threadblock's n and k must span multiples of {VECTOR_BYTES} bytes")
        if m % warp_m or n % warp_n or k % warp_k or self.warps > _MAX_WARPS:
            self._refuse(f"warp must divide threadblock into at most {_MAX_WARPS} warps")
        if warp_m * warp_n % (self.warps_k * STRIP_ROWS * 8):
            self._refuse(
                f"{self.warps_k} warps along k cannot share out a warp's 16x8 fragments evenly. "
                "Use a deeper warp"
            )
        if self._multiplying_registers > self._register_room(1):
            self._refuse(
                f"it needs {self._multiplying_registers} registers a thread, and {self.warps} "
                f"warps can have {self._register_room(1)}. Use a smaller warp shape or threadblock"
            )

    def _refuse(self, reason: str) -> NoReturn:
        raise UnsupportedError(
            f"The multistage kernel cannot have threadblock={self.threadblock}, warp={self.warp} "
            f"for {self.multiplier.dtype}: {reason}."
        )

    def _tile(self, layout: Layout, extent: int) -> PaddedTile:
        lines, line_elements = (extent, self.threadblock[2])[:: 1 if layout.k_major else -1]
        run_bytes = self.multiplier.run_bytes(layout.k_major)
        return PaddedTile(*layout[:4], lines, line_elements, run_bytes, self.warps * WARP_THREADS)

    def _register_room(self, blocks: int) -> int:
        """What a thread can have when an SM holds so many blocks."""
        threads = math.ceil(blocks * self.warps / 4) * WARP_THREADS
        return min(_MAX_REGISTERS, _FILE_REGISTERS // threads // 8 * 8)

    @cached_property
    def warps(self) -> int:
        """Warps in a block."""
        return math.prod(self.threadblock) // math.prod(self.warp)

    @property
    def warps_k(self) -> int:
        """Warps that divide a step along K, and then add their sums (mma/combine.cuh)."""
        return self.threadblock[2] // self.warp[2]

    @cached_property
    def a(self) -> PaddedTile:
        """A in a stage."""
        return self._tile(self.layouts[0], self.threadblock[0])

    @cached_property
    def b(self) -> PaddedTile:
        """B in a stage."""
        return self._tile(self.layouts[1], self.threadblock[1])

    @cached_property
    def stage_bytes(self) -> int:
        """Both operands."""
        return self.a.size_bytes + self.b.size_bytes

    @cached_property
    def fragments(self) -> Fragments:
        """The sums that a warp stores."""
        strips, count = self.warp[0] // STRIP_ROWS, self.warp[1] // 8
        down = math.gcd(strips, self.warps_k)
        accumulator = self.multiplier.accumulator
        return Fragments(accumulator, strips // down, STRIP_ROWS, count * down // self.warps_k)

    @property
    def combining_bytes(self) -> int:
        """Shared memory in which warps along K add their sums."""
        sums = self.warps * self.warp[0] * self.warp[1] if self.warps_k > 1 else 0
        return sums * self.multiplier.accumulator.size_bytes

    @cached_property
    def registers(self) -> int:
        """What a thread needs in the main loop."""
        copies = sum(
            tile.copies + tile.held_registers + tile.rows * layout.row_registers
            for tile, layout in zip((self.a, self.b), self.layouts, strict=True)
        )
        return self._multiplying_registers + copies

    @property
    def _multiplying_registers(self) -> int:
        return self.multiplier.registers(*self.warp[:2]) + _WORKING_REGISTERS

    @property
    def spills(self) -> bool:
        """Whether the copies of these operands, such as unaligned ones, overflow the registers."""
        return self.registers > self._register_room(1)

    def resident_blocks(self, stages: int, target: Target) -> int:
        """Blocks that an SM holds at once."""
        shared_bytes = max(stages * self.stage_bytes, self.combining_bytes)
        for blocks in range(_MAX_RESIDENT_BLOCKS, 1, -1):
            has_registers = self.registers + _SPARE_REGISTERS <= self._register_room(blocks)
            if has_registers and shared_bytes <= target.block_bytes(blocks):
                return blocks
        return 1

    def default_stages(self, target: Target) -> int:
        """As many as keep the most blocks resident. Copies through registers can use only two."""
        if self.a.held_registers or self.b.held_registers:
            return 2
        room_bytes = target.block_bytes(self.resident_blocks(3, target))
        return max(2, min(_USEFUL_STAGES, room_bytes // self.stage_bytes))


@dataclass(frozen=True)
class MultistageSpec:
    """The context of kernels/multistage.cu.j2. The epilogue's staging reuses the stages."""

    template: ClassVar[str] = "kernels/multistage.cu.j2"
    cluster_blocks: ClassVar[int] = 1

    label: str
    tiling: Tiling
    scheduler: Part
    walk: Part
    a_map: Part
    b_map: Part
    output_map: Part
    epilogue: EpilogueSpec
    driver: RowsDriver
    guard: Part | None
    stages: int
    resident_blocks: int
    least_shared_bytes: int  # Keeps out more blocks than those.

    def check(self, target: Target) -> None:
        """Refuses stages that do not fit."""
        tiling = self.tiling
        can_combine = tiling.combining_bytes <= target.shared_bytes
        most = target.shared_bytes // tiling.stage_bytes if can_combine else 0
        shape, dtype = tiling.threadblock, tiling.multiplier.dtype
        check_stages(self.stages, most, shape, dtype, self.shared_bytes, target)

    def config(self, split_k: int) -> Config:
        """The configuration that gives this kernel."""
        return Config(
            kernel="multistage",
            threadblock=self.tiling.threadblock,
            warp=self.tiling.warp,
            stages=self.stages,
            split_k=split_k,
        )

    @property
    def is_persistent(self) -> bool:
        """Starting a block takes time, which matters if it seldom runs or is a single warp."""
        return self.guard is not None or self.tiling.warps == 1

    @property
    def name(self) -> str:
        return "_".join([self.label, *self.config(split_k=1).words])

    @property
    def headers(self) -> list[str]:
        own = ["arch/cp_async.cuh", "include/ring.cuh"]
        own += [*self.tiling.multiplier.headers, *self.epilogue.headers]
        maps = (self.a_map, self.b_map, self.output_map)
        return headers_of(own, (self.scheduler, self.walk, *maps, self.driver, self.guard))

    @property
    def threads(self) -> int:
        return self.tiling.warps * WARP_THREADS

    @property
    def shared_bytes(self) -> int:
        tiling = self.tiling
        return max(
            self.stages * tiling.stage_bytes,
            tiling.combining_bytes,
            tiling.warps * self.driver.staging_bytes,
            self.least_shared_bytes,
        )
