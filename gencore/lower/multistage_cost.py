"""How long the `multistage` kernel takes, with constants fitted to measurements on an H100."""

import math

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import F64, FP8
from gencore.kernel.multipliers import Multiplier
from gencore.kernel.multistage import Tiling
from gencore.kernel.target import Target
from gencore.lower.product import Product


class Estimator:
    """Estimates for the tilings of one product."""

    def __init__(self, product: Product, target: Target) -> None:
        self._target = target
        self._occupancy = product.occupancy
        self._output_bytes = product.epilogue.views[0].dtype.size_bytes
        outputs = math.prod(product.batches) * product.rows * product.columns
        self._memory_bytes = (
            product.a.size_bytes + product.b.size_bytes + outputs * self._output_bytes
        )

    def main_ns(self, tiling: Tiling, stages: int, tiles: int, steps: int, slices: int) -> float:
        """The main launch, for `tiles` tiles of `steps` steps each."""
        (m, n, k), multiplier = tiling.threadblock, tiling.multiplier
        turns = ceil_div(tiles * slices, self._target.sm_count)
        waves = ceil_div(turns, tiling.resident_blocks(stages, self._target))
        depth = ceil_div(steps, slices) * self._occupancy
        multiply_ns = m * n * k / _products_per_ns(multiplier)
        copy_ns = (m + n) * k * multiplier.dtype.size_bytes / 45
        issue_ns = (tiling.a.copies + tiling.b.copies) * tiling.warps * 1.2
        step_ns = (multiply_ns**3 + copy_ns**3) ** (1 / 3) + issue_ns
        latency_ns = max(150, 1400 / stages)
        store_ns = m * n * self._output_bytes / 40
        busy_ns = max(turns * step_ns, waves * latency_ns) * depth + waves * (1000 + store_ns)
        return 1200 + max(busy_ns, self._memory_bytes / 2600)


def _products_per_ns(multiplier: Multiplier) -> float:
    """What one SM multiplies, of elements of its type."""
    dtype = multiplier.dtype
    if multiplier.is_fma:
        real_products = 100 if dtype.real is F64 else 170
    elif dtype.real is F64:
        real_products = 240
    else:
        real_products = 1600 if dtype in FP8 else 4000 // dtype.size_bytes
    return real_products / (4 if dtype.kind == "complex" else 1)
