"""How long the `multistage` kernel takes: the slowest of its resources, and a little more."""

import math

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import F32, F64, FP8
from gencore.kernel.multipliers import WARP_THREADS, Multiplier
from gencore.kernel.multistage import Tiling
from gencore.lower.cost import ProductCost, slowest
from gencore.lower.rates import RATES

_SCHEDULERS = 4  # Of an SM. Each has its own warps and its own share of the arithmetic.
_WINDOWS_FACTOR = 2  # For finding each copy's pixel, and each result's.


class Estimator(ProductCost):
    """Estimates for the tilings of one product."""

    def main_ns(self, tiling: Tiling, stages: int, slices: int) -> float:
        """The main launch. An SM takes `turns` tiles, `resident` of them side by side."""
        product, rates, (m, n, k) = self._product, RATES, tiling.threadblock
        items = product.tiles(m, n) * slices
        turns = ceil_div(items, self._target.sm_count)
        resident = min(turns, tiling.resident_blocks(stages, self._target))
        # Where tiles differ in length, some SM gets more than its share of the long ones.
        steps = ceil_div(product.steps(k), slices) * math.ceil(turns * self._occupancy) / turns
        lines = min(m, product.rows) + min(n, product.columns)
        depth_bytes = min(k, product.terms) * tiling.multiplier.dtype.size_bytes
        step_bytes = lines * depth_bytes * (rates.short_copy_factor if depth_bytes < 128 else 1)

        # Few warps leave gaps between their instructions, and one alone has nobody to fill them.
        issue_ns = _issue_ns(tiling)
        crowd = ceil_div(resident * tiling.warps, _SCHEDULERS)
        shared_ns = issue_ns * tiling.warps / _SCHEDULERS * (1 + rates.gap_share / crowd)
        step_ns = slowest(rates.warp_norm, shared_ns, step_bytes / rates.copied_bytes)
        is_held = tiling.a.held_registers or tiling.b.held_registers
        wait_ns = rates.held_latency_ns if is_held else rates.copy_latency_ns / max(1, stages - 1)
        alone_ns = slowest(rates.warp_norm, issue_ns + rates.barrier_ns, wait_ns)

        elements = m * n * self._sides
        store_bytes = elements * (self._element_bytes if slices == 1 else self._sum_bytes)
        store_ns = store_bytes / rates.block_store_bytes + elements * self._arithmetic_ns
        store_ns += rates.warp_ns * tiling.warps
        edges_ns = rates.block_ns + elements / tiling.warps / rates.warp_elements
        busy_ns = slowest(
            rates.turns_norm,
            turns * (steps * step_ns + store_ns),
            turns / resident * (steps / self._occupancy**0.5 * alone_ns + store_ns + edges_ns),
        )
        busy_ns *= _WINDOWS_FACTOR if product.a.is_implicit or product.b.is_implicit else 1
        memory_ns = self._memory_ns(m, n, slices, min(items, self._target.sm_count))
        return rates.launch_ns + slowest(
            rates.overlap_norm, busy_ns, memory_ns * rates.memory_factor
        )


def _issue_ns(tiling: Tiling) -> float:
    """How long one warp's step occupies its scheduler."""
    (m, n, k), multiplier = tiling.warp, tiling.multiplier
    read_bytes = multiplier.operand_bytes(m, n) * WARP_THREADS * k / multiplier.atom_k
    narrow = sum(tile.held_registers for tile in (tiling.a, tiling.b))
    copies_ns = (tiling.a.copies + tiling.b.copies) * RATES.copy_ns + narrow * RATES.held_copy_ns
    multiply_ns = m * n * k * _SCHEDULERS / _products_per_ns(multiplier)
    return slowest(RATES.warp_norm, multiply_ns, read_bytes / RATES.read_bytes) + copies_ns


def _products_per_ns(multiplier: Multiplier) -> float:
    """What one SM multiplies, of elements of its type."""
    dtype = multiplier.dtype
    if multiplier.is_fma:
        real_products = RATES.fma_products / (2 if dtype.real is F64 else 1)
    elif dtype.real is F64:
        real_products = RATES.double_products
    else:
        converts = dtype in FP8 or dtype is F32
        real_products = RATES.word_bytes / dtype.size_bytes / (2 if converts else 1)
    return real_products / (4 if dtype.kind == "complex" else 1)
