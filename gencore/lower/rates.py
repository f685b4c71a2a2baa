"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 867
    cluster_ns: float = 121
    a_multicast_ns: float = 7.81  # What sharing A adds to a step.
    b_multicast_ns: float = 2.94
    step_ns: float = 10.4  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 68.1  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 380
    latency_ns: float = 408  # Of a load, which the other stages must cover.
    product_bytes: float = 7400  # m * n * the bytes along k.
    narrow_columns: float = 56.2  # What reading A costs an instruction, in columns of B.
    planes_factor: float = 1.08  # For products of packed planes,
    wide_planes_factor: float = 1.12  # and in instructions of more than 128 columns.
    window_line_ns: float = 2  # TMA's time for a pixel of an im2col load.
    split_product_bytes: float = 9220  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 444  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 229  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 2.73
    fed_double_products: float = 291  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 265
    double_norm: float = 5.32
    double_step_ns: float = 99
    hand_over_ns: float = 1050  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 27.2
    collect_ns: float = 338  # Another reads them.
    collect_bytes: float = 125
    gather_ns: float = 183  # The blocks of a cluster that divides K exchange their sums.
    gather_block_ns: float = 45
    gather_bytes: float = 17
    spread_share: float = 0.411  # Of an epilogue, which several SMs then run sooner than one.
    combine_ns: float = 228  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 58
    transposing_ns: float = 29.9  # What reading A into registers adds to a step.
    straddling_landing: float = 0.545  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.508  # for TMA and for L2.
    staggered_l2: float = 0.326  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.145  # for L2 and for memory.
    landing_bytes: float = 97.8
    powered_bytes: float = 496  # Fetching takes power from the products.
    idle_share: float = 0.325  # Of an idle SM's time, which the others gain as their clock rises.
    l2_bytes: float = 9660  # The whole GPU's.
    short_line_factor: float = 1.73  # For lines of less than 128 bytes.
    rereading_share: float = 0.164  # Of an operand that many clusters read.
    memory_bytes: float = 3470  # The whole GPU's.
    block_memory_bytes: float = 321
    output_share: float = 1.03  # Of the output, which L2 partly absorbs.
    store_bytes: float = 27.4
    staged_bytes: float = 100  # In and out, when the whole tile is staged.
    realigned_bytes: float = 22.9
    scattered_pieces: float = 92.9
    row_elements: float = 143  # Through the general driver.
    row_bytes: float = 30.5
    scalar_factor: float = 1.96  # When the general driver has no aligned vectors.
    cramped_factor: float = 2.32  # For a large input, with few registers to spare.
    lone_store_share: float = 0.0314  # What the last epilogue adds if one warpgroup runs it.
    hidden_share: float = 0.608  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 7.43  # Norms that stand for the slowest of several resources.
    l2_norm: float = 65.6
    memory_norm: float = 2.13
    finish_ns: float = 1590
    slice_ns: float = 9.17
    partial_bytes: float = 1410  # The whole GPU's, as are the next two.
    triangle_elements: float = 819
    pack_bytes: float = 4270
    pack_ns: float = 2750
    crossing_ns: float = 1340  # What transposing adds to `pack`.

    # The halo kernel's own.
    halo_start_ns: float = 916
    halo_cluster_ns: float = 267
    halo_clocks: float = 1.79
    halo_l2_bytes: float = 7370  # The whole GPU's, as is the next.
    halo_memory_bytes: float = 2930
    halo_block_bytes: float = 50.2
    halo_line_ns: float = 1.04  # TMA's time for a line.
    halo_step_ns: float = 11.5
    halo_turn_ns: float = 133  # From one warpgroup's last product to the other's first.
    halo_shallow_factor: float = 1.3  # For two stages.
    halo_store_ns: float = 461
    halo_staged_elements: float = 21.8
    halo_partial_elements: float = 15.6
    halo_norm: float = 5.54

    # The multistage kernel's own.
    launch_ns: float = 1440
    block_ns: float = 82.6  # A tile's first load, and its epilogue's.
    barrier_ns: float = 11.6
    copy_latency_ns: float = 386  # Which the other stages must cover.
    held_latency_ns: float = 573  # Of a step whose copies pass through registers.
    copy_ns: float = 3.27  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.46  # What one through registers takes beyond that.
    gap_share: float = 0.0476  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 43.2
    read_bytes: float = 37.3  # From shared memory, by one scheduler's warps.
    double_products: float = 273
    fma_products: float = 105
    word_bytes: float = 4450  # As product_bytes, by mma.sync.
    block_store_bytes: float = 43.7
    warp_elements: float = 11  # Through one warp's epilogue.
    warp_ns: float = 61.2  # What a warp's start and end take of an SM.
    short_copy_factor: float = 1.05  # For steps of less than 128 bytes.
    memory_factor: float = 1.13
    warp_norm: float = 10.4
    turns_norm: float = 2.61
    overlap_norm: float = 2.86


RATES = Rates()
