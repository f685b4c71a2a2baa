"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 341
    cluster_ns: float = 254
    consumer_ns: float = 382  # For each warpgroup that shares a tile.
    filling_bytes: float = 453
    phase_ns: float = 384  # Finding the taps and the pixels of a tile of a strided dgrad.
    phased_cluster_factor: float = 1.03
    shifted_factor: float = 1.15
    shared_windows_factor: float = 0.969
    shared_filters_factor: float = 1.1
    tall_windows_factor: float = 1.04
    a_multicast_ns: float = 9.25  # What sharing A adds to a step.
    b_multicast_ns: float = 2.16
    step_ns: float = 12.4  # Of a warpgroup that multiplies alone.
    chain_ns: float = 13.8  # The same, if each instruction adds to the sums of the one before.
    promotion_ns: float = 106  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 224
    latency_ns: float = 407  # Of a load, which the other stages must cover.
    product_bytes: float = 7920  # m * n * the bytes along k.
    narrow_columns: float = 112  # What reading A costs an instruction, in columns of B.
    planes_factor: float = 1.06  # For products of packed planes,
    wide_planes_factor: float = 1.12  # and in instructions of more than 128 columns.
    window_line_ns: float = 0.956  # TMA's time for a pixel of an im2col load.
    split_product_bytes: float = 10700  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 397  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 211  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 2.11
    fed_double_products: float = 298  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 288
    double_norm: float = 8.52
    double_step_ns: float = 98.8
    hand_over_ns: float = 747  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 54.9
    collect_ns: float = 504  # Another reads them.
    collect_bytes: float = 107
    gather_ns: float = 299  # The blocks of a cluster that divides K exchange their sums.
    gather_block_ns: float = 189
    gather_bytes: float = 58
    spread_share: float = 0.433  # Of an epilogue, which several SMs then run sooner than one.
    combine_ns: float = 219  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 68.4
    transposing_ns: float = 60.9  # What reading A into registers adds to a step.
    straddling_landing: float = 1.94  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.469  # for TMA and for L2.
    staggered_l2: float = 0.367  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.474  # for L2 and for memory.
    box_bytes: float = 846  # What asking TMA for a box takes, as bytes that land.
    landing_bytes: float = 135
    fetching_share: float = 0.176  # What a byte takes beyond that if the block itself asks for it,
    lone_share: float = 0.0984  # and if it is in a cluster that shares nothing.
    powered_bytes: float = 426  # Fetching takes power from the products.
    cool_share: float = 0.435
    idle_share: float = 0.453  # Of an idle SM's time, which the others gain as their clock rises.
    l2_bytes: float = 9860  # The whole GPU's.
    short_line_factor: float = 1.66  # For lines of less than 128 bytes.
    rereading_share: float = 0.284  # Of an operand that many clusters read.
    memory_bytes: float = 3280  # The whole GPU's.
    large_cluster_factor: float = 1.19
    block_memory_bytes: float = 311
    output_share: float = 1  # Of the output, which L2 partly absorbs.
    store_bytes: float = 28.1
    transposed_bytes: float = 21.4
    staged_bytes: float = 62.7  # In and out, when the whole tile is staged.
    realigned_bytes: float = 16.9
    scattered_pieces: float = 121
    row_elements: float = 194  # Through the general driver.
    row_bytes: float = 25.3
    scalar_factor: float = 3.79  # When the general driver has no aligned vectors.
    cramped_factor: float = 2.98  # For a large input, with few registers to spare.
    lone_store_share: float = 0.0144  # What the last epilogue adds if one warpgroup runs it.
    hidden_share: float = 0.564  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 8.55  # Norms that stand for the slowest of several resources.
    l2_norm: float = 86.7
    memory_norm: float = 2.3
    finish_ns: float = 2080
    slice_ns: float = 5.79
    partial_bytes: float = 2190  # The whole GPU's, as are the next two.
    triangle_elements: float = 1240
    pack_bytes: float = 2870
    pack_ns: float = 2330
    crossing_ns: float = 681  # What transposing adds to `pack`.

    # The halo kernel's own.
    halo_start_ns: float = 555
    halo_cluster_ns: float = 216
    halo_clocks: float = 1.78
    halo_l2_bytes: float = 15900  # The whole GPU's, as is the next.
    halo_memory_bytes: float = 3460
    halo_block_bytes: float = 53.7
    halo_line_ns: float = 0.974  # TMA's time for a line.
    halo_step_ns: float = 10.5
    halo_turn_ns: float = 398  # From one warpgroup's last product to the other's first.
    halo_shallow_factor: float = 1.17  # For two stages.
    halo_store_ns: float = 285
    halo_staged_elements: float = 11.1
    halo_pieces: float = 6
    halo_strided_pieces: float = 2
    halo_partial_elements: float = 6.71
    halo_norm: float = 5.66

    # The direct kernel's own.
    direct_launch_ns: float = 1200
    direct_load_ns: float = 600
    direct_instructions: float = 185
    direct_memory_bytes: float = 2600  # The whole GPU's.

    # The multistage kernel's own.
    launch_ns: float = 1620
    block_ns: float = 57.2  # A tile's first load, and its epilogue's.
    barrier_ns: float = 10.3
    copy_latency_ns: float = 343  # Which the other stages must cover.
    held_latency_ns: float = 839  # Of a step whose copies pass through registers.
    copy_ns: float = 5.38  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.46  # What one through registers takes beyond that.
    gap_share: float = 0.0501  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 44.1
    read_bytes: float = 55.6  # From shared memory, by one scheduler's warps.
    double_products: float = 261
    fma_products: float = 167
    word_bytes: float = 4840  # As product_bytes, by mma.sync.
    block_store_bytes: float = 33.2
    warp_elements: float = 13.1  # Through one warp's epilogue.
    warp_ns: float = 50  # What a warp's start and end take of an SM.
    short_copy_factor: float = 0.952  # For steps of less than 128 bytes.
    memory_factor: float = 1.17
    warp_norm: float = 14.6
    turns_norm: float = 5.66
    overlap_norm: float = 3.65


RATES = Rates()
