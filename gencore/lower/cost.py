"""What the cost models of both matrix kernels have in common."""

import math

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import DType
from gencore.kernel.epilogue import instructions
from gencore.kernel.target import Target
from gencore.lower.product import Product
from gencore.lower.rates import RATES
from gencore.ops.epilogue import Epilogue

_INSTRUCTIONS_PER_NS = 130  # Of an epilogue's arithmetic, on one SM.
_HIDDEN = 4  # Instructions for each element that the rates of storing already cover.


def slowest(norm: float, *times_ns: float) -> float:
    """The longest of some times, and more the closer the others come to it."""
    longest = max(times_ns)  # Keeps the powers in range.
    return longest * float(sum([(time / longest) ** norm for time in times_ns]) ** (1 / norm))


def arithmetic_ns(epilogue: Epilogue) -> float:
    """What an element's arithmetic takes of an SM."""
    return max(0, instructions(epilogue) - _HIDDEN) / _INSTRUCTIONS_PER_NS


class ProductCost:
    """What one product moves, however it is tiled."""

    def __init__(self, product: Product, sum_dtype: DType, target: Target) -> None:
        epilogue = product.epilogue
        self._product, self._target, self._sum_bytes = product, target, sum_dtype.size_bytes
        self._occupancy = product.occupancy
        self._a_bytes, self._b_bytes = product.a.size_bytes, product.b.size_bytes
        if product.a == product.b:
            self._a_bytes = self._b_bytes = product.a.size_bytes // 2
        full = [view for view in epilogue.views if view.is_full]
        self._element_bytes = sum(view.dtype.size_bytes for view in full or epilogue.views[:1])
        triangle = epilogue.triangle
        self._sides = 2 if triangle and triangle.mirror else 1
        self._outputs = math.prod(epilogue.shape) * (self._sides / 2 if triangle else 1)
        self._arithmetic_ns = arithmetic_ns(epilogue)

    def _memory_ns(self, rows: int, columns: int, slices: int, busy_sms: int) -> float:
        """The traffic to and from memory, for tiles of `rows` x `columns`."""
        # A line that several tiles read is likely to be wanted in both halves of L2.
        a_readers = ceil_div(self._product.columns, columns)
        b_readers = ceil_div(self._product.rows, rows)
        memory_bytes = sum(
            size_bytes * (1 + RATES.rereading_share * (1 - 1 / readers))
            for size_bytes, readers in ((self._a_bytes, a_readers), (self._b_bytes, b_readers))
        )
        memory_bytes += self._outputs * self._element_bytes * RATES.output_share * (slices == 1)
        return memory_bytes / min(RATES.memory_bytes, RATES.block_memory_bytes * busy_sms)
