"""How long the `halo` kernel takes."""

import math

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import F32
from gencore.kernel.epilogue import vector_width
from gencore.kernel.fragment_driver import scattered_piece
from gencore.kernel.target import Target
from gencore.kernel.tiling import Tiling
from gencore.lower import split_k
from gencore.lower.conv.folding import Folded
from gencore.lower.cost import arithmetic_ns, slowest
from gencore.lower.prepare import Preparation
from gencore.lower.product import Product
from gencore.lower.rates import RATES
from gencore.lower.specialized_cost import filling_ns


def estimate_ns(
    folded: Folded,
    preparation: Preparation,
    tiling: Tiling,
    tiles: int,
    slices: int,
    target: Target,
) -> float:
    """All the launches, for `tiles` cluster tiles in each slice."""
    product, (m, n, k), a, b = preparation.product, tiling.threadblock, tiling.a, tiling.b
    slots = target.clusters(tiling.cluster_blocks)
    waves, steps = ceil_div(tiles * slices, slots), ceil_div(product.steps(k), slices)
    blocks = min(tiles * slices, slots) * tiling.cluster_blocks
    stages = min(16, 195_000 // (a.size_bytes + b.size_bytes))
    kept_bytes = product.b_period(n, k, blocks) * b.size_bytes
    keeps_b = tiling.cluster_blocks == 1 and 0 < kept_bytes <= 195_000 - 3 * a.size_bytes
    loaded = [a] if keeps_b and waves > 1 else [a, b]

    # A narrow instruction waits for shared memory, which gives 128 bytes a clock.
    instructions = len(tiling.a_lines) * (m // 64) * (n // tiling.atom.n) * (k // 16)
    shared_clocks = (
        instructions * (16 + tiling.atom.n / 4) + sum(t.size_bytes for t in loaded) / 128
    )
    mma_ns = max(instructions * tiling.atom.n / 2, shared_clocks) / RATES.halo_clocks
    l2_ns = blocks * sum(tile.size_bytes / tile.sharers for tile in loaded) / RATES.halo_l2_bytes
    lines_ns = sum(t.size_bytes / t.line_bytes / t.sharers for t in loaded) * RATES.halo_line_ns
    step_ns = slowest(RATES.halo_norm, mma_ns, l2_ns, lines_ns)
    step_ns *= RATES.halo_shallow_factor if stages < 3 and not keeps_b else 1
    if keeps_b:  # The stages that it leaves may hold too few loads to keep memory busy.
        step_ns *= max(1, 40_000 / (200_000 - kept_bytes)) ** 0.5
    store_ns = _store_ns(product, tiling, slices)
    store_ns += m * n * arithmetic_ns(product.epilogue) * (slices == 1)
    tile_ns = steps * step_ns + store_ns
    if tiling.pingpong:
        turn_ns = steps * (step_ns + RATES.halo_step_ns) + RATES.halo_turn_ns + m * n / 60
        busy_ns = (waves - 1) * max(turn_ns, tile_ns / 2) + tile_ns
    else:
        busy_ns = waves * (steps * step_ns + store_ns / 1.3)

    result = product.epilogue.leading_view
    result_bytes = math.prod(result.shape) * result.dtype.size_bytes
    moved_bytes = product.a.size_bytes + product.b.size_bytes + result_bytes
    memory_ns = moved_bytes / min(RATES.halo_memory_bytes, RATES.halo_block_bytes * blocks)
    gathers_ns = sum(
        RATES.pack_ns + gather.matrix.buffer.size_bytes / 1300 for gather in folded.gathers
    )
    around_ns = gathers_ns + preparation.estimate_ns + split_k.finish_ns(product, F32, slices)
    start_ns = RATES.halo_start_ns + filling_ns(product, tiling, steps, blocks)
    return start_ns + around_ns + slowest(RATES.halo_norm, busy_ns, memory_ns)


def _store_ns(product: Product, tiling: Tiling, slices: int) -> float:
    """One warpgroup's time for a tile's epilogue."""
    epilogue, elements = product.epilogue, math.prod(tiling.threadblock[:2])
    is_strided = epilogue.leading_view.strides[-1] > 1
    if slices > 1:
        return 300 + elements / RATES.halo_partial_elements
    if piece := scattered_piece(epilogue):
        return (
            RATES.halo_store_ns
            + elements / RATES.halo_staged_elements
            + elements / piece / (RATES.halo_strided_pieces if is_strided else RATES.halo_pieces)
        )
    if vector_width(epilogue) > 1:
        is_cramped = bool(epilogue.loads) and tiling.spare_registers < 128
        return 900 + elements / (3.5 if is_cramped else 10)
    return 900 + elements / (0.3 if is_strided else 3)
