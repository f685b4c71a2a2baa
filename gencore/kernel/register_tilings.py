"""The `specialized` kernel for types that wgmma cannot read from a stage: lanes read them first."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from gencore.core.dtypes import BF16
from gencore.core.tensor import CACHE_LINE_BYTES
from gencore.kernel.config import KernelName
from gencore.kernel.tensor_map import MAX_BOX
from gencore.kernel.tiling import WGMMA_HEADERS, Registers, Tiling
from gencore.kernel.wgmma import ATOM_M, Atom, OperandTile, Scheme

_PIECES = ("include/swizzle.cuh", "include/pieces.cuh")


@dataclass(frozen=True)
class _PieceTiling(Tiling):
    """Its tiles are read by include/pieces.cuh."""

    def __post_init__(self) -> None:
        line = CACHE_LINE_BYTES // self.scheme.a.size_bytes
        if self.warp[2] % line or (not self.b_is_k_major and self.warp[1] % line):
            sides = "warp's k" if self.b_is_k_major else "warp's k and, in this layout, its n"
            self._refuse(f"{sides} must be a multiple of {line}")
        super().__post_init__()


@dataclass(frozen=True)
class SplitTiling(_PieceTiling):
    """float32 and complex64, which the kernel splits into three bfloat16 planes."""

    kernel: ClassVar[KernelName] = "split"
    mma_template: ClassVar[str] = "mma/split.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = (
        *WGMMA_HEADERS,
        *_PIECES,
        "arch/pairs.cuh",
        "include/splitter.cuh",
    )
    feeders: ClassVar[int] = 2
    registers_by_consumers: ClassVar[dict[int, Registers]] = {
        1: Registers(40, 232, 120),
        2: Registers(24, 208, 72),
    }

    def __post_init__(self) -> None:
        line = CACHE_LINE_BYTES // self.scheme.a.size_bytes
        if self.warp[2] != line or self.threadblock[1] * self._parts > MAX_BOX:
            self._refuse(f"warp's k must be {line}, and n at most {MAX_BOX // self._parts}")
        if self.warp[0] != ATOM_M:
            self._refuse(f"warp's m must be {ATOM_M}")
        super().__post_init__()

    def _step_depths(self, warp_k: int) -> tuple[int, ...]:
        return (warp_k, 2 * warp_k) if self.warp[:2] == self.threadblock[:2] else (warp_k,)

    @property
    def _parts(self) -> int:
        return 2 if self.scheme.a.kind == "complex" else 1

    @cached_property
    def a(self) -> OperandTile:
        return replace(super().a, is_inspected=True)

    @cached_property
    def b(self) -> OperandTile:
        return replace(super().b, is_inspected=True, warp_extent=self.warp[1])

    @cached_property
    def planes(self) -> OperandTile:
        _, n, k = (side * self._parts for side in self.threadblock)
        return OperandTile(BF16, n, self.atom.n, k, True, self.atom.scheme.planes, 1)

    @cached_property
    def atom(self) -> Atom:
        return Atom(Scheme.of_planes(BF16, 3), self.warp[1] * self._parts, True, True, True)

    @property
    def step_registers(self) -> int:
        return self.atom.registers + 24  # A step's sums, and its planes of A.


@dataclass(frozen=True)
class DoubleTiling(_PieceTiling):
    """float64 and complex128, on the float64 tensor cores."""

    mma_template: ClassVar[str] = "mma/swizzled_doubles.cuh"
    headers: ClassVar[tuple[str, ...]] = ("arch/mma_sync.cuh", *_PIECES, "include/doubles.cuh")

    @property
    def step_registers(self) -> int:
        return 16 * (1 + self.fragments.strips)


@dataclass(frozen=True)
class TransposingTiling(Tiling):
    """TF32 with an A that lies across K."""

    mma_template: ClassVar[str] = "mma/transposing.cuh"
    headers: ClassVar[tuple[str, ...]] = (*WGMMA_HEADERS, *_PIECES)

    @cached_property
    def atom(self) -> Atom:
        return Atom(self.scheme, self.warp[1], True, True, True)

    @property
    def step_registers(self) -> int:
        return self.fragments.strips * self.threadblock[2] // 2
