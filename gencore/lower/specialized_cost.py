"""How long the `specialized` kernel takes: the slowest of its resources, and a little more."""

import math

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import F64, DType
from gencore.kernel.epilogue import vector_width
from gencore.kernel.fragment_driver import (
    runs_on_fragments,
    runs_on_staged_tile,
    scattered_piece,
    tma_can_store,
)
from gencore.kernel.register_tilings import DoubleTiling
from gencore.kernel.target import Target
from gencore.kernel.tiling import Tiling
from gencore.kernel.wgmma import ATOM_M
from gencore.lower.clusters import cover, weights
from gencore.lower.cost import ProductCost, slowest
from gencore.lower.driver import stages_beside_tile
from gencore.lower.product import Product
from gencore.lower.rates import RATES
from gencore.lower.runs import Timing
from gencore.lower.stream_k import Stream

_FILLING_STEPS = 3
_FLAG_NS, _HANDED_BYTES = 700, 50  # Stream-K's handing over, as traced within the kernel.


class Estimator(ProductCost):
    """Estimates for the tilings of one product."""

    def __init__(self, product: Product, sum_dtype: DType, target: Target) -> None:
        super().__init__(product, sum_dtype, target)
        epilogue = product.epilogue
        self._by_tma = tma_can_store(epilogue) and not product.is_shifted
        self._sum_dtype, self._may_stage = sum_dtype, runs_on_staged_tile(epilogue)
        self._straddling = product.a.straddling, product.b.straddling
        self._may_realign = runs_on_fragments(epilogue)
        self._is_matrix = type(product) is Product and not epilogue.triangle
        self._piece = scattered_piece(epilogue)
        self._has_vectors = vector_width(epilogue) > 1
        reads_full = any(load.view.is_full for load in epilogue.loads)
        self._has_full_input = reads_full and self._has_vectors

    def main_ns(
        self, tiling: Tiling, tiles: int, steps: int, slices: int, stream: Stream | None
    ) -> float:
        """The main launch, for `tiles` cluster tiles of `steps` steps each."""
        rates, (m, n, _) = RATES, tiling.threadblock
        items, slots = tiles * slices, self._target.clusters(tiling.cluster_blocks)
        lone = cover(self._product, tiling, self._sum_dtype).lone_share(self._product)
        # The last cluster to finish is one that had a lone pair.
        step_ns = self._step_ns(tiling, lone and min(1, lone + slots / items))
        longest_ns = ceil_div(steps, slices * tiling.cluster_k) * step_ns
        sum_ns = longest_ns * self._occupancy
        store_ns, arithmetic_ns = self._epilogue_ns(tiling, slices)
        if tiling.pingpong:
            period_ns = max(sum_ns, (sum_ns + store_ns + arithmetic_ns) / 2)
        else:
            period_ns = sum_ns + self._stalling_ns(tiling, slices, sum_ns) + arithmetic_ns
        waves = self._waves(tiling, items, ceil_div(steps, slices), stream)
        busy_ns = max(waves - 1, 0) * period_ns + min(waves, 1) * sum_ns + store_ns + arithmetic_ns
        busy_ns += (longest_ns - sum_ns) * rates.uneven_share
        busy_ns += rates.lone_store_share * (store_ns + arithmetic_ns) * tiling.pingpong
        busy_ns += rates.consumer_ns * tiling.tile_warps / 4
        busy_ns += rates.handing_turn_ns * tiling.pingpong * max(waves - 1, 0)
        if self._is_matrix and min(tiling.a.sharers, tiling.b.sharers) > 1:
            busy_ns = busy_ns * rates.square_factor + rates.square_ns
        staggered = 0.0  # The share of the steps that blocks take at different times.
        busy_ns += self._exchange_ns(tiling, stream) if stream else 0
        busy_ns *= rates.tapered_factor if tiling.tapers else 1
        if tiling.parts_squares and not (stream and stream.aligns and 2 * stream.run >= steps):
            busy_ns *= rates.leading_strips_factor
        if stream:
            staggered = stream.tiles / tiles * stream.staggers
            items = max(items, stream.clusters)
            busy_ns += rates.staggered_share * staggered * tiles / slots * sum_ns

        stage_bytes, fetched, straddling = self._step_bytes(tiling, lone)
        fetched += rates.straddling_l2 * straddling
        fetched *= rates.short_line_factor if tiling.a.line_bytes < 128 else 1
        fetched *= 1 + rates.staggered_l2 * staggered
        all_steps = tiles * tiling.a.sharers * tiling.b.sharers * steps * self._occupancy
        l2_ns = all_steps * fetched / rates.l2_bytes

        blocks = min(items, slots) * tiling.cluster_blocks
        memory_ns = self._memory_ns(m * tiling.b.sharers, n * tiling.a.sharers, slices, blocks)
        memory_ns *= 1 + rates.staggered_memory * staggered
        memory_ns *= rates.large_cluster_factor if tiling.cluster_k > 2 else 1
        start_ns = rates.start_ns + filling_ns(self._product, tiling, steps, blocks)
        total_ns = start_ns + self._addressing_factor(tiling) * slowest(
            rates.memory_norm, slowest(rates.l2_norm, busy_ns, l2_ns), memory_ns
        )
        powered_ns = all_steps * _powered_ns(tiling, stage_bytes, fetched) / self._target.sm_count
        return slowest(rates.power_norm, total_ns, powered_ns)

    def timing(self, tiling: Tiling, steps: int) -> Timing:
        """What tiles of so many steps take, in steps."""
        step_ns = self._step_ns(tiling)
        arithmetic_ns = self._epilogue_ns(tiling, 1)[1]
        stalling_ns = self._stalling_ns(tiling, 1, steps * step_ns)
        storing_ns = 0 if tiling.pingpong else stalling_ns + arithmetic_ns
        handing_ns = _FLAG_NS + tiling.sums_bytes / _HANDED_BYTES
        times_ns = (storing_ns, self._diagonal_ns() * tiling.tapers, handing_ns)
        return Timing(
            steps, weights(self._product, tiling), *(round(x / step_ns) for x in times_ns)
        )

    def _waves(self, tiling: Tiling, items: int, steps: int, stream: Stream | None) -> float:
        """How many tiles' time the last cluster takes."""
        slots = self._target.clusters(tiling.cluster_blocks)
        if tiling.tapers:
            timing = self.timing(tiling, steps)
            last = (
                stream.runs(items, slots, timing)[1] if stream else max(timing.busy(items, slots))
            )
            return last / steps
        if stream:
            return (items - stream.tiles) // slots + stream.run / steps
        return ceil_div(items, slots)

    def _stalling_ns(self, tiling: Tiling, slices: int, sum_ns: float) -> float:
        """What a cooperative tile's stores take from the products of the next."""
        store_ns = self._epilogue_ns(tiling, slices)[0] * (1 - RATES.hidden_share)
        if not (self._by_tma and slices == 1):
            return store_ns
        registers = tiling.fragments.registers * self._element_bytes / self._sum_bytes
        held = min(1, tiling.holding_registers / registers) * RATES.held_share
        return max(store_ns * (1 - held), store_ns * RATES.draining_factor - sum_ns)

    def _diagonal_ns(self) -> float:
        """What a tapered square takes longer to store than a tile."""
        if not self._by_tma:
            return RATES.swept_diagonal_ns
        is_whole = len(self._product.a.segments) == 1 or self._product.epilogue.is_zero_outside
        return RATES.plain_diagonal_ns if is_whole else RATES.crossed_diagonal_ns

    def _exchange_ns(self, tiling: Tiling, stream: Stream) -> float:
        rates, size_bytes = RATES, tiling.sums_bytes
        if tiling.tapers:  # Its waves include one sender.
            return max(stream.senders - 1, 0) * rates.further_sender_ns
        handing_ns = rates.hand_over_ns + size_bytes / rates.hand_over_bytes
        collecting_ns = stream.senders * (rates.collect_ns + size_bytes / rates.collect_bytes)
        return (handing_ns + collecting_ns) * (rates.lone_exchange_factor if tiling.pingpong else 1)

    def _epilogue_ns(self, tiling: Tiling, slices: int) -> tuple[float, float]:
        """A tile's stores, and its arithmetic."""
        elements = tiling.sums_bytes / self._sum_bytes
        store_ns = self._store_ns(tiling, elements, slices) + RATES.tile_ns
        store_ns += (tiling.warps_k > 1) * (
            RATES.combine_ns + tiling.sums_bytes / RATES.combine_bytes
        )
        # A triangle's inputs are not loaded ahead, so they can have the registers of a step too.
        freed = tiling.step_registers if self._product.epilogue.triangle else 0
        if self._has_full_input and tiling.spare_registers + freed < 64 and slices == 1:
            store_ns *= RATES.cramped_factor
        arithmetic_ns = elements * self._arithmetic_ns * (slices == 1)
        if (blocks := tiling.cluster_k) > 1:
            share = 1 - RATES.spread_share * (1 - 1 / blocks)
            gathering_ns = RATES.gather_ns + tiling.gathered_bytes / RATES.gather_bytes
            gathering_ns += blocks * RATES.gather_block_ns
            gathering_ns += (blocks > 2) * tiling.gathered_bytes / RATES.crowded_gather_bytes
            store_ns = store_ns * (1 if self._product.epilogue.reductions else share) + gathering_ns
            arithmetic_ns /= min(blocks, tiling.tile_warps / 4)
        return store_ns + RATES.phase_ns * (self._occupancy < 1), arithmetic_ns

    def _step_bytes(self, tiling: Tiling, lone: float) -> tuple[float, float, float]:
        """A step's bytes from inside the operands, the block's share, and its straddling part."""
        rows, a, b = tiling.threadblock[0], tiling.a, tiling.b
        columns = tiling.sums_bytes / self._sum_bytes / rows
        a_bytes = a.size_bytes * min(1, self._product.rows / rows)
        b_bytes = b.size_bytes * min(1, self._product.columns / columns)
        a_share = a_bytes * (lone + (1 - lone) / a.sharers)
        b_share = b_bytes * (lone + (1 - lone) / b.sharers)
        straddling = sum(
            share * part * (RATES.shared_straddling if tile.sharers > 1 else 1)
            for share, part, tile in zip((a_share, b_share), self._straddling, (a, b), strict=True)
        )
        return a_bytes + b_bytes, a_share + b_share, straddling

    def _addressing_factor(self, tiling: Tiling) -> float:
        """Scattered rows cost more. A cluster gains on windows, and loses on filters and phases."""
        a = self._product.a
        if self._product.is_shifted and tiling.a.sharers == 1:
            return RATES.shifted_factor
        if self._product.is_shifted:
            is_tall = tiling.threadblock[0] > tiling.threadblock[1]
            return RATES.tall_shifted_factor if is_tall else RATES.shared_shifted_factor
        if self._occupancy < 1 and tiling.cluster_blocks > tiling.cluster_k:
            return RATES.phased_cluster_factor
        if tiling.scheme.planes > 1 and not a.is_implicit:
            is_shared = tiling.cluster_blocks > tiling.cluster_k and self._product.terms > 512
            return RATES.shared_planes_factor if is_shared else 1
        if not (a.is_implicit and a.k_major) or tiling.planes:
            return 1
        if tiling.scheme.planes > 1:  # A stage of a larger tile leaves room for only one more.
            return RATES.tall_windows_factor if tiling.threadblock[0] > 128 else 1
        if tiling.a.sharers > 1:
            return RATES.shared_windows_factor
        return RATES.shared_filters_factor if tiling.b.sharers > 1 else 1

    def _step_ns(self, tiling: Tiling, lone: float = 0) -> float:
        # TMA takes almost as long for a short line as for a whole one.
        short = (tile for tile in (tiling.a, tiling.b) if not tile.k_major)
        short_bytes = sum(t.size_bytes * (128 // t.line_bytes - 1) / t.sharers for t in short)
        landing_bytes, fetched_bytes, straddling_bytes = self._step_bytes(tiling, lone)
        landing_bytes += RATES.short_landing * short_bytes
        fetched_bytes += RATES.straddling_fetch * straddling_bytes + RATES.short_fetch * short_bytes
        fetched_bytes *= 1 + RATES.lone_share * lone
        pairs = ((self._product.a, tiling.a), (self._product.b, tiling.b))
        window_lines = sum(
            t.size_bytes / t.line_bytes / t.sharers for x, t in pairs if x.is_implicit
        )
        mma_ns = _multiply_ns(tiling)
        mma_ns += RATES.a_multicast_ns * (tiling.a.sharers > 1)
        mma_ns += RATES.b_multicast_ns * (tiling.b.sharers > 1)
        stage_bytes = tiling.a.size_bytes + tiling.b.size_bytes
        fetched_bytes += RATES.box_bytes * sum(t.panels * t.planes for t in (tiling.a, tiling.b))
        stages = max(2, (self._target.shared_bytes - 2**15) // stage_bytes)
        mma_ns *= RATES.shallow_factor if 3 * stage_bytes > self._target.shared_bytes - 2**14 else 1
        return slowest(
            RATES.step_norm,
            mma_ns,
            landing_bytes / RATES.landing_bytes,
            fetched_bytes / RATES.fetching_bytes,
            RATES.latency_ns / (stages - 1),
            window_lines * RATES.window_line_ns,
        )

    def _store_ns(self, tiling: Tiling, elements: float, slices: int) -> float:
        is_whole = slices == 1
        size_bytes = elements * (self._element_bytes if is_whole else self._sum_bytes)
        staged_bytes = (
            self._product.epilogue.leading_view.dtype.size_bytes if is_whole else self._sum_bytes
        )
        if (self._may_stage or not is_whole) and stages_beside_tile(
            self._product, tiling, self._sum_dtype, staged_bytes, self._target
        ):
            return size_bytes / RATES.staged_bytes
        # With its inputs in registers and every warp at work, the general driver is as quick.
        is_roomy = not tiling.pingpong and tiling.spare_registers >= 96
        may_load_ahead = self._has_full_input and not self._product.epilogue.triangle
        is_ahead = may_load_ahead and (is_roomy or tiling.fragments.registers <= 16)
        if self._by_tma and self._product.is_swapped:
            return size_bytes / RATES.transposed_bytes
        if self._by_tma or is_ahead or not (is_whole or self._product.epilogue.triangle):
            sides = self._sides * RATES.mirrored_factor if self._sides > 1 and is_whole else 1
            return sides * size_bytes / RATES.store_bytes
        if self._piece:
            return size_bytes / RATES.store_bytes + elements / self._piece / RATES.scattered_pieces
        if self._may_realign and tiling.fragments.line_bytes(self._element_bytes, 128) == 128:
            return size_bytes / RATES.realigned_bytes
        factor = self._sides * (1 if self._has_vectors else RATES.scalar_factor) if is_whole else 1
        return factor * (elements / RATES.row_elements + size_bytes / RATES.row_bytes)


def filling_ns(product: Product, tiling: Tiling, steps: int, blocks: int) -> float:
    """A kernel's first loads all miss, and those of one line of B wait for each other."""
    m, n, _ = tiling.threadblock
    lines = sum(tile.size_bytes / tile.line_bytes / tile.sharers for tile in (tiling.a, tiling.b))
    readers = min(ceil_div(product.rows, m), max(1, blocks / ceil_div(product.columns, n)))
    return (
        RATES.cluster_ns * (tiling.cluster_blocks > 1)
        + RATES.filling_line_ns * lines * min(steps, _FILLING_STEPS)
        + RATES.crowding_ns * readers / tiling.b.sharers
    )


def _powered_ns(tiling: Tiling, landed_bytes: float, fetched_bytes: float) -> float:
    """A step's time if power alone limited it. It never limits the float64 tensor cores."""
    scheme = tiling.atom.scheme
    if tiling.scheme.a.real is F64:
        return 0
    products = math.prod(tiling.threadblock) * scheme.a.size_bytes * len(scheme.products)
    products_ns = products / RATES.powered_products
    loads_ns = (landed_bytes + RATES.fetched_power * fetched_bytes) / RATES.powered_bytes
    return products_ns * (RATES.integer_power if scheme.a.kind == "int" else 1) + loads_ns


def _multiply_ns(tiling: Tiling) -> float:
    """A step's products."""
    (m, n, k), scheme, atom = tiling.threadblock, tiling.scheme, tiling.atom
    is_alone = tiling.pingpong or tiling.consumers == 1
    if isinstance(tiling, DoubleTiling):
        products = m * n * k * (4 if scheme.a.kind == "complex" else 1)
        lines = tiling.consumers * (tiling.warp[0] + 4 * tiling.warp[1])  # Each warp reads all B.
        read_ns = lines * tiling.warp[2] * scheme.a.size_bytes / RATES.double_read_bytes
        busy_ns = slowest(RATES.double_norm, products / RATES.fed_double_products, read_ns)
        return (busy_ns + RATES.double_step_ns) * (1.2 if is_alone else 1)
    if planes := tiling.planes:
        column_ns = len(atom.scheme.products) * planes.depth * 2 / RATES.split_product_bytes
        own_ns = ATOM_M * atom.n * column_ns / tiling.warps_k + RATES.split_rows_ns
        splitting_ns = RATES.split_columns_ns * (1 + ceil_div(n * tiling.warps_k, 64))
        return slowest(RATES.split_norm, m * planes.extent * column_ns, own_ns, splitting_ns)
    mma_ns = len(scheme.products) * m * n * k * scheme.a.size_bytes / RATES.product_bytes
    columns = tiling.warp[1] if scheme.planes > 1 else atom.n
    mma_ns *= slowest(RATES.step_norm, 1, (RATES.narrow_columns + columns) / (2 * columns))
    if scheme.planes > 1:
        mma_ns *= RATES.planes_factor if atom.n <= 128 else RATES.wide_planes_factor
    mma_ns += RATES.transposing_ns * (3 if is_alone else 1) * atom.a_is_in_registers
    promotions_ns = scheme.promoted * RATES.promotion_ns * m * n / (ATOM_M * atom.n)
    chain_ns = RATES.chain_ns * (tiling.warp[0] == ATOM_M)
    return mma_ns + is_alone * (RATES.step_ns + chain_ns + promotions_ns)
