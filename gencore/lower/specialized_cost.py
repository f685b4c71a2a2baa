"""How long the `specialized` kernel takes, with constants fitted to measurements on an H100."""

import math

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import DType
from gencore.kernel.specialized import Tiling
from gencore.kernel.target import Target
from gencore.lower.product import Product


class Estimator:
    """Estimates for the tilings of one product."""

    def __init__(self, product: Product, sum_dtype: DType, target: Target) -> None:
        self._target = target
        self._rows = product.rows
        self._occupancy = product.occupancy
        self._output_bytes = product.epilogue.views[0].dtype.size_bytes
        outputs = math.prod(product.batches) * product.rows * product.columns
        self._memory_bytes = (
            product.a.size_bytes + product.b.size_bytes + outputs * self._output_bytes
        )

    def main_ns(self, tiling: Tiling, tiles: int, steps: int, slices: int) -> float:
        """The main launch, for `tiles` cluster tiles of `steps` steps each."""
        m, n, k = tiling.threadblock
        slots = max(1, self._target.sm_count // tiling.cluster_blocks)
        waves, steps = ceil_div(tiles * slices, slots), ceil_div(steps, slices)
        blocks = min(tiles * slices, slots) * tiling.cluster_blocks
        atom_n, depth_bytes = tiling.atom.n, k * tiling.scheme.a.size_bytes
        mma_ns = (
            len(tiling.scheme.products) * m * n * depth_bytes / 7000 * max(1, 0.6 + 40 / atom_n)
        )
        a_bytes, b_bytes = tiling.a.size_bytes * min(1, self._rows / m), tiling.b.size_bytes
        l2_ns = blocks * (a_bytes / tiling.a.sharers + b_bytes / tiling.b.sharers) / 7000
        step_ns = (mma_ns**6 + l2_ns**6 + ((a_bytes + b_bytes) / 100) ** 6) ** (1 / 6)
        store_ns = m * n * (self._output_bytes if slices == 1 else 4) / 80
        sum_ns = steps * self._occupancy * step_ns
        tile_ns = max(sum_ns, store_ns) if tiling.pingpong else sum_ns + store_ns
        busy_ns = waves * tile_ns + (store_ns if tiling.pingpong else 0)
        memory_ns = self._memory_bytes / min(2900, 40 * blocks)
        return (
            1500 + 300 * (tiling.cluster_blocks > 1) + float((busy_ns**6 + memory_ns**6) ** (1 / 6))
        )
