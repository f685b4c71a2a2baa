"""How the `multistage` kernel's warps multiply, and their operands in shared memory."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from gencore.core.arithmetic import ceil_div, round_up
from gencore.core.dtypes import F32, F64, FP8, S8, S32, DType
from gencore.core.tensor import Shape
from gencore.ops.problem import Precision

_WORDS, _DOUBLES, _FMA = "mma/words.cuh.j2", "mma/doubles.cuh.j2", "mma/fma.cuh.j2"
WARP_THREADS = 32

# Few enough that a stream of new shapes soon stops compiling.
_WORD_TILES = (  # k counts bytes.
    ((128, 256, 128), (64, 64, 128)),
    ((128, 128, 64), (64, 64, 64)),
    ((64, 64, 64), (32, 16, 64)),
    ((16, 32, 128), (16, 32, 32)),
    ((16, 16, 32), (16, 16, 32)),
)
_DOUBLE_TILES: dict[int, tuple[tuple[Shape, Shape], ...]] = {  # By the bytes of a sum.
    8: (
        ((128, 128, 16), (64, 32, 16)),
        ((128, 64, 16), (32, 32, 16)),
        ((96, 48, 32), (32, 24, 16)),
        ((64, 64, 16), (32, 32, 16)),
        ((32, 16, 32), (32, 16, 8)),
        ((16, 16, 8), (16, 16, 8)),
    ),
    16: (
        ((128, 64, 16), (32, 32, 16)),
        ((64, 64, 8), (32, 32, 8)),
        ((32, 32, 8), (32, 16, 8)),
        ((32, 16, 16), (32, 16, 4)),
    ),
}
_FMA_TILES: dict[int, tuple[tuple[Shape, Shape], ...]] = {
    4: (
        ((128, 64, 16), (64, 32, 16)),
        ((64, 32, 32), (32, 32, 16)),
        ((32, 16, 64), (32, 16, 16)),
        ((16, 16, 16), (16, 16, 16)),
    ),
    8: (((64, 64, 8), (32, 32, 8)), ((32, 16, 32), (32, 16, 8)), ((16, 16, 8), (16, 16, 8))),
    16: (((32, 32, 8), (16, 16, 8)),),
}


class Layout(NamedTuple):
    """What a kernel's source depends on, of the way an operand lies in memory."""

    dtype: DType
    k_major: bool
    width: int  # Elements in a copy. Each such run is adjacent, aligned, and all inside or outside.
    conjugated: tuple[bool, ...]  # For each segment of K.
    row_registers: int = 0  # What the index map keeps for a row, beyond its number.


@dataclass(frozen=True)
class Multiplier:
    """The instructions that multiply: one template under mma/. An atom is one read's worth."""

    template: str
    dtype: DType
    promoted: bool = False  # Whether a few steps at a time are summed apart, which loses less.

    @classmethod
    def of(cls, dtype: DType, precision: Precision) -> "Multiplier":
        """The fastest that keeps the promised accuracy."""
        is_tf32 = dtype is F32 and precision == "tf32"
        if dtype is S8 or is_tf32:
            return cls(_WORDS, dtype)
        if precision == "ieee" or dtype.real is F32:
            return cls(_FMA, dtype, promoted=precision != "ieee")
        return cls(_DOUBLES if dtype.real is F64 else _WORDS, dtype)

    @property
    def is_fma(self) -> bool:
        """Whether it does without the tensor cores."""
        return self.template == _FMA

    @property
    def swaps_lanes(self) -> bool:
        """Whether lanes sum for each other, which pays where shared memory is the limit."""
        return self.is_fma and self.accumulator is F32

    @property
    def headers(self) -> list[str]:
        """The primitives that it calls."""
        return {
            _FMA: [],
            _WORDS: ["arch/matrices.cuh", "arch/mma_sync.cuh"],
            _DOUBLES: ["arch/mma_sync.cuh", "include/doubles.cuh"],
        }[self.template]

    @property
    def accumulator(self) -> DType:
        """The type of the sums."""
        return S32 if self.dtype is S8 else self.dtype.compute

    @property
    def reads_as(self) -> str:
        """The type as which the tensor cores take a word's elements."""
        return "f16" if self.dtype in FP8 else "tf32" if self.dtype is F32 else self.dtype.short

    @property
    def atom_n(self) -> int:
        """What a warp's columns are a multiple of."""
        return 16 if self.template == _WORDS else 8

    @property
    def atom_k(self) -> int:
        """An atom's depth in elements."""
        if self.is_fma:
            return 2 if self.accumulator is F32 else 1
        return (32 if self.template == _WORDS else 64) // self.dtype.size_bytes

    @property
    def tiles(self) -> tuple[tuple[Shape, Shape], ...]:
        """The (threadblock, warp) shapes that are tried when a configuration gives none."""
        if self.is_fma:
            return _FMA_TILES[self.accumulator.size_bytes]
        if self.template == _DOUBLES:
            return _DOUBLE_TILES[self.dtype.size_bytes]
        size_bytes = self.dtype.size_bytes
        return tuple(
            ((m, n, k // size_bytes), (warp_m, warp_n, warp_k // size_bytes))
            for (m, n, k), (warp_m, warp_n, warp_k) in _WORD_TILES
        )

    def operand_bytes(self, rows: int, columns: int) -> int:
        """What a lane reads for one atom of a warp's tile."""
        if self.is_fma:
            return (rows // 8 + columns // 4) * self.atom_k * self.accumulator.size_bytes
        return (rows + columns) * self.atom_k * self.dtype.size_bytes // WARP_THREADS

    def registers(self, rows: int, columns: int) -> int:
        """Of a thread: the sums of a warp's tile, and an atom's operands."""
        sums_bytes = rows * columns * self.accumulator.size_bytes // WARP_THREADS
        return ((1 + self.promoted) * sums_bytes + self.operand_bytes(rows, columns)) // 4

    def run_bytes(self, k_major: bool) -> int:
        """How much of each line the lanes that are served together read."""
        if self.template == _DOUBLES:
            return 4 * self.dtype.size_bytes if k_major else 32
        return 32 if self.template == _WORDS and self.dtype is F32 and not k_major else 16


@dataclass(frozen=True)
class PaddedTile:
    """One operand's part of a stage (load/padded_tile.cuh.j2)."""

    dtype: DType
    k_major: bool
    width: int
    conjugated: tuple[bool, ...]
    lines: int
    line_elements: int
    run_bytes: int
    threads: int

    @property
    def pitch_bytes(self) -> int:
        """An odd number of runs, so that those of adjacent lines lie in different banks."""
        line_bytes = self.line_elements * self.dtype.size_bytes
        return round_up(line_bytes - self.run_bytes, 2 * self.run_bytes) + self.run_bytes

    @property
    def size_bytes(self) -> int:
        """All lines."""
        return self.lines * self.pitch_bytes

    @property
    def threads_along(self) -> int:
        """Threads that share a line."""
        return math.gcd(self.threads, self.line_elements // self.width)

    @property
    def threads_across(self) -> int:
        """Lines that are copied at once."""
        return self.threads // self.threads_along

    @property
    def copies(self) -> int:
        """A thread's copies in a step."""
        along = self.line_elements // (self.width * self.threads_along)
        return along * ceil_div(self.lines, self.threads_across)

    @property
    def rows(self) -> int:
        """The rows of A, or columns of B, that a thread copies from."""
        across = ceil_div(self.lines, self.threads_across)
        return across if self.k_major else self.copies // across

    @property
    def held_registers(self) -> int:
        """Those in which copies wait, if they are too narrow for cp.async."""
        return self.copies if self.width * self.dtype.size_bytes < 4 else 0
