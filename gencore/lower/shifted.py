"""A 16-bit A whose rows start anywhere, read in place rather than packed.

Every eighth row is misaligned by the same amount, so a tile takes rows of one such class and loads
them from the aligned address before their start. B then has to start as early along K, which TMA
allows if B is read across K.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from gencore.core.arithmetic import ceil_div
from gencore.core.tensor import VECTOR_BYTES, View
from gencore.kernel import params
from gencore.kernel.parts import Bound, PlainPart
from gencore.kernel.tensor_map import TensorMap, tma_can_address
from gencore.kernel.wgmma import OperandTile
from gencore.lower.matrices import Matrices
from gencore.lower.product import Product

_CLASSES = 8


@dataclass(frozen=True)
class _ShiftedRows(Matrices):
    @cached_property
    def shifts(self) -> list[int]:
        """For each class, the elements between an aligned address and a row's start."""
        return [first * self.segments[0].strides[-2] % _CLASSES for first in range(_CLASSES)]

    @cached_property
    def classes(self) -> list[View]:
        """Each one's rows, with the elements before them."""
        view, rows = self.segments[0], self.segments[0].shape[-2]
        return [
            view.narrow(-2, first, ceil_div(rows - first, _CLASSES), _CLASSES).narrow(
                -1, -shift, view.shape[-1] + shift
            )
            for first, shift in enumerate(self.shifts)
        ]

    @property
    def depth(self) -> int:
        return super().depth + max(self.shifts)

    @property
    def straddling(self) -> float:
        return Matrices((self.classes[0],), True).straddling

    def tma_takes(self, stored: View) -> bool:
        return True

    def tma_loader(self, name: str, tile: OperandTile) -> Bound:
        box = (1, 1, 1, tile.share_lines, tile.line_elements)
        maps = [TensorMap(view, box, tile.line_bytes) for view in self.classes]
        return Bound(
            PlainPart("load/tma_shifted.cuh", ("include/swizzle.cuh",)),
            [
                params.tensor_map("a_maps", maps, "each class of A's rows"),
                params.integer("shifts", self.shifts, "how early each class starts along K"),
            ],
        )


@dataclass(frozen=True)
class _ShiftedProduct(Product):
    """Its second batch axis counts the classes."""

    @cached_property
    def batches(self) -> tuple[int, ...]:
        return 1, _CLASSES

    @cached_property
    def rows(self) -> int:
        return ceil_div(self.epilogue.shape[3], _CLASSES)

    @property
    def is_shifted(self) -> bool:
        return True

    def walk(self, tile_k: int) -> Bound:
        return Bound(PlainPart("schedule/shifted.cuh"), [])

    def output_map(self) -> Bound:
        rows = params.integer("all_rows", self.epilogue.shape[3], "the rows of all classes")
        return Bound(PlainPart("map/shifted.cuh"), [*super().output_map().arguments, rows])


def shifted(product: Product) -> Product | None:
    """The same matrix product with A read in place, if A needs that and allows it."""
    a, epilogue = product.a, product.epilogue
    view, rows = a.segments[0], _ShiftedRows(a.segments, True)
    is_candidate = (
        view.dtype.size_bytes * _CLASSES == VECTOR_BYTES
        and not epilogue.reductions
        and product.batches == (1, 1)
        and product.rows >= _CLASSES
        and view.strides[-1] == 1
        and any(rows.shifts)
    )
    if not (is_candidate and all(map(tma_can_address, rows.classes))):
        return None
    b = replace(product.b, k_major=False)
    return _ShiftedProduct(product.name, rows, b, epilogue, product.precision)
