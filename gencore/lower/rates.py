"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 802
    cluster_ns: float = 125
    a_multicast_ns: float = 7.22  # What sharing A adds to a step.
    b_multicast_ns: float = 2.83
    step_ns: float = 7.94  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 66.6  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 421
    latency_ns: float = 408  # Of a load, which the other stages must cover.
    product_bytes: float = 7630  # m * n * the bytes along k.
    narrow_columns: float = 72.8  # What reading A costs an instruction, in columns of B.
    planes_factor: float = 1.07  # For products of packed planes,
    wide_planes_factor: float = 1.12  # and in instructions of more than 128 columns.
    window_line_ns: float = 1.56  # TMA's time for a pixel of an im2col load.
    split_product_bytes: float = 9780  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 429  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 219  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 2.52
    fed_double_products: float = 300  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 291
    double_norm: float = 6.14
    double_step_ns: float = 102
    hand_over_ns: float = 1080  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 24.3
    collect_ns: float = 326  # Another reads them.
    collect_bytes: float = 143
    gather_ns: float = 191  # The blocks of a cluster that divides K exchange their sums.
    gather_block_ns: float = 53.6
    gather_bytes: float = 17
    spread_share: float = 0.41  # Of an epilogue, which several SMs then run sooner than one.
    combine_ns: float = 240  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 59.5
    transposing_ns: float = 47.2  # What reading A into registers adds to a step.
    straddling_landing: float = 0.481  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.433  # for TMA and for L2.
    staggered_l2: float = 0.337  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.14  # for L2 and for memory.
    landing_bytes: float = 98.7
    powered_bytes: float = 389  # Fetching takes power from the products.
    idle_share: float = 0.31  # Of an idle SM's time, which the others gain as their clock rises.
    l2_bytes: float = 9660  # The whole GPU's.
    short_line_factor: float = 1.68  # For lines of less than 128 bytes.
    rereading_share: float = 0.167  # Of an operand that many clusters read.
    memory_bytes: float = 3450  # The whole GPU's.
    block_memory_bytes: float = 317
    output_share: float = 1.03  # Of the output, which L2 partly absorbs.
    store_bytes: float = 27.9
    staged_bytes: float = 102  # In and out, when the whole tile is staged.
    realigned_bytes: float = 29.7
    scattered_pieces: float = 111
    row_elements: float = 153  # Through the general driver.
    row_bytes: float = 28.5
    scalar_factor: float = 1.98  # When the general driver has no aligned vectors.
    cramped_factor: float = 2.39  # For a large input, with few registers to spare.
    lone_store_share: float = 0.0198  # What the last epilogue adds if one warpgroup runs it.
    hidden_share: float = 0.624  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 9.54  # Norms that stand for the slowest of several resources.
    l2_norm: float = 85.7
    memory_norm: float = 2.13
    finish_ns: float = 1840
    slice_ns: float = 7.02
    partial_bytes: float = 1520  # The whole GPU's, as are the next two.
    triangle_elements: float = 886
    pack_bytes: float = 3730
    pack_ns: float = 2720
    crossing_ns: float = 1590  # What transposing adds to `pack`.

    # The halo kernel's own.
    halo_start_ns: float = 888
    halo_cluster_ns: float = 285
    halo_clocks: float = 1.79
    halo_l2_bytes: float = 7260  # The whole GPU's, as is the next.
    halo_memory_bytes: float = 2850
    halo_block_bytes: float = 51.3
    halo_line_ns: float = 1.06  # TMA's time for a line.
    halo_step_ns: float = 11.4
    halo_turn_ns: float = 143  # From one warpgroup's last product to the other's first.
    halo_shallow_factor: float = 1.3  # For two stages.
    halo_store_ns: float = 436
    halo_staged_elements: float = 21.5
    halo_partial_elements: float = 19.3
    halo_norm: float = 5.78

    # The multistage kernel's own.
    launch_ns: float = 1470
    block_ns: float = 73.5  # A tile's first load, and its epilogue's.
    barrier_ns: float = 11.1
    copy_latency_ns: float = 452  # Which the other stages must cover.
    held_latency_ns: float = 583  # Of a step whose copies pass through registers.
    copy_ns: float = 3.77  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.46  # What one through registers takes beyond that.
    gap_share: float = 0.0486  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 42.5
    read_bytes: float = 37.1  # From shared memory, by one scheduler's warps.
    double_products: float = 261
    fma_products: float = 103
    word_bytes: float = 4910  # As product_bytes, by mma.sync.
    block_store_bytes: float = 42.1
    warp_elements: float = 11.6  # Through one warp's epilogue.
    warp_ns: float = 61.2  # What a warp's start and end take of an SM.
    short_copy_factor: float = 0.962  # For steps of less than 128 bytes.
    memory_factor: float = 1.1
    warp_norm: float = 11.7
    turns_norm: float = 3.25
    overlap_norm: float = 3.31


RATES = Rates()
