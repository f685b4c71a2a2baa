"""How Hopper's tensor cores see a product: the instruction, and its operands in shared memory."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from gencore.core.dtypes import F32, S8, S32, DType

ATOM_M = 64
ATOM_K_BYTES = 32
SWIZZLE_ROWS = 8
"""A swizzle pattern repeats after this many lines."""


@dataclass(frozen=True)
class Scheme:
    """The operands' types in a stage, and the products that one step along K is made of."""

    a: DType
    b: DType
    products: tuple[tuple[int, int], ...] = ((0, 0),)  # Planes of (A, B), the smallest first.
    promoted: bool = False  # Whether each step is summed apart and then added in float32.

    @classmethod
    def of_planes(cls, dtype: DType, planes: int) -> Self:
        """Every product of two planes that matters beside the largest."""
        levels = reversed(range(planes))
        return cls(dtype, dtype, tuple((i, n - i) for n in levels for i in range(n + 1)), True)

    @property
    def planes(self) -> int:
        """How many numbers each element of an operand is split into."""
        return 1 + max(map(max, self.products))

    @property
    def accumulator(self) -> DType:
        """The type of the sums."""
        return S32 if self.a is S8 else self.a.compute


@dataclass(frozen=True)
class OperandTile:
    """One operand's part of a stage (load/tile.cuh.j2)."""

    dtype: DType
    extent: int  # Along M for A, along N for B.
    warp_extent: int
    depth: int
    k_major: bool
    planes: int
    sharers: int
    is_inspected: bool = field(default=False, kw_only=True)  # Whether the kernel splits it.

    @property
    def is_tf32(self) -> bool:
        """Whether its loads round float32 for the tensor cores."""
        return self.dtype is F32 and not self.is_inspected

    @property
    def skips_edge(self) -> bool:
        """Whether lines past the operand's edge are left as they were, rather than zeroed."""
        return self.k_major and not self.is_inspected

    @property
    def repeats_edge(self) -> bool:
        """Whether panels past the edge, where lines run across K, are copies of the last inside."""
        return not self.k_major and self.dtype.size_bytes == 2

    @cached_property
    def line_bytes(self) -> int:
        """The swizzle's span. Each warpgroup's share must start with a whole line."""
        return math.gcd(
            (self.depth if self.k_major else self.warp_extent) * self.dtype.size_bytes, 128
        )

    @property
    def line_elements(self) -> int:
        """Elements in a line."""
        return self.line_bytes // self.dtype.size_bytes

    @property
    def lines(self) -> int:
        """Lines in a panel."""
        return self.extent if self.k_major else self.depth

    @property
    def share_lines(self) -> int:
        """Lines of a panel that one block loads."""
        return self.lines // self.sharers

    @property
    def panel_bytes(self) -> int:
        """One run of lines."""
        return self.lines * self.line_bytes

    @property
    def panel_elements(self) -> int:
        """How far a panel reaches in the direction of its lines."""
        return self.line_elements

    @property
    def next_panel_bytes(self) -> int:
        """From one line of an instruction's operand to the line that continues it."""
        return self.panel_bytes

    @property
    def plane_bytes(self) -> int:
        """One number for each element."""
        return self.extent * self.depth * self.dtype.size_bytes

    @property
    def panels(self) -> int:
        """Panels in a plane."""
        return self.plane_bytes // self.panel_bytes

    @cached_property
    def size_bytes(self) -> int:
        """All planes."""
        return self.planes * self.plane_bytes


@dataclass(frozen=True)
class Atom:
    """One wgmma instruction (arch/wgmma_atom.cuh.j2). It reads float32 as TF32."""

    scheme: Scheme
    n: int
    a_is_k_major: bool
    b_is_k_major: bool
    a_is_in_registers: bool = False

    @property
    def a(self) -> str:
        """The type as which the instruction reads A."""
        return _operand_name(self.scheme.a)

    @property
    def b(self) -> str:
        """The type as which the instruction reads B."""
        return _operand_name(self.scheme.b)

    @property
    def accumulator(self) -> DType:
        """The type of the sums."""
        return self.scheme.accumulator

    @property
    def k(self) -> int:
        """Its depth in elements."""
        return ATOM_K_BYTES // self.scheme.a.size_bytes

    @property
    def fragments(self) -> int:
        """16x8 fragments that a warp holds."""
        return self.n // 8

    @property
    def registers(self) -> int:
        """Accumulators that a thread holds."""
        return 4 * self.fragments

    @property
    def constraint(self) -> str:
        """An accumulator's letter in inline assembly."""
        return "r" if self.accumulator is S32 else "f"

    @property
    def shape_and_types(self) -> str:
        """The instruction's suffix."""
        return f"m{ATOM_M}n{self.n}k{self.k}.{self.accumulator.short}.{self.a}.{self.b}"

    @property
    def flags(self) -> tuple[int, ...]:
        """The signs of A and B and whether each is transposed, where the instruction has them."""
        if self.accumulator is S32:
            return ()
        if self.scheme.a.size_bytes != 2:
            return (1, 1)
        a_flags = () if self.a_is_in_registers else (int(not self.a_is_k_major),)
        return (1, 1, *a_flags, int(not self.b_is_k_major))


def _operand_name(dtype: DType) -> str:
    return "tf32" if dtype is F32 else dtype.short
