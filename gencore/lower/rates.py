"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 367
    cluster_ns: float = 273
    consumer_ns: float = 417  # For each warpgroup that shares a tile.
    filling_bytes: float = 675
    phase_ns: float = 316  # Finding the taps and the pixels of a tile of a strided dgrad.
    phased_cluster_factor: float = 1.09
    shifted_factor: float = 1.15
    shared_shifted_factor: float = 1
    shared_windows_factor: float = 0.977
    shared_filters_factor: float = 1.11
    tall_windows_factor: float = 1.05
    a_multicast_ns: float = 4.74  # What sharing A adds to a step.
    b_multicast_ns: float = 3.58
    step_ns: float = 7.94  # Of a warpgroup that multiplies alone.
    chain_ns: float = 27.7  # The same, if each instruction adds to the sums of the one before.
    promotion_ns: float = 105  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 101
    latency_ns: float = 393  # Of a load, which the other stages must cover.
    product_bytes: float = 7550  # m * n * the bytes along k.
    narrow_columns: float = 122  # What reading A costs an instruction, in columns of B.
    planes_factor: float = 1.05  # For products of packed planes,
    wide_planes_factor: float = 1.12  # and in instructions of more than 128 columns.
    window_line_ns: float = 0.738  # TMA's time for a pixel of an im2col load.
    split_product_bytes: float = 11300  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 424  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 200  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 1.79
    fed_double_products: float = 274  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 258
    double_norm: float = 13.5
    double_step_ns: float = 137
    hand_over_ns: float = 455  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 77.7
    collect_ns: float = 580  # Another reads them.
    collect_bytes: float = 65.1
    gather_ns: float = 226  # The blocks of a cluster that divides K exchange their sums.
    gather_block_ns: float = 208
    gather_bytes: float = 49.9
    spread_share: float = 0.235  # Of an epilogue, which several SMs then run sooner than one.
    combine_ns: float = 236  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 71.5
    transposing_ns: float = 53.4  # What reading A into registers adds to a step.
    straddling_fetch: float = 2  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.826  # for TMA and for L2.
    short_fetch: float = 2.09  # What the missing part of a short line costs all the same.
    short_landing: float = 0.11
    uneven_share: float = 0.426  # Of how much longer than the others the longest phase's tile is.
    handing_turn_ns: float = 37.4
    lone_exchange_factor: float = 1.41
    staggered_l2: float = 0.23  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.49  # for L2 and for memory.
    box_bytes: float = 1420  # What asking TMA for a box takes, as bytes that land.
    landing_bytes: float = 129
    fetching_bytes: float = 145  # What a block itself asks for.
    lone_share: float = 0.305  # What that takes more in a pair that shares nothing.
    powered_products: float = 33100  # As product_bytes, if they alone took all the GPU's power.
    powered_bytes: float = 197  # The same for bytes that land,
    fetched_power: float = 1.06  # and what a byte from L2 takes beyond that.
    integer_power: float = 0.63
    power_norm: float = 7.82
    crowding_ns: float = 4.19  # For each block that asks for the same first lines.
    l2_bytes: float = 10500  # The whole GPU's.
    short_line_factor: float = 1.74  # For lines of less than 128 bytes.
    rereading_share: float = 0.278  # Of an operand that many clusters read.
    memory_bytes: float = 3220  # The whole GPU's.
    large_cluster_factor: float = 1.19
    block_memory_bytes: float = 310
    output_share: float = 1.01  # Of the output, which L2 partly absorbs.
    store_bytes: float = 25.4
    transposed_bytes: float = 22.9
    staged_bytes: float = 145  # In and out, when the whole tile is staged.
    realigned_bytes: float = 15
    scattered_pieces: float = 148
    row_elements: float = 272  # Through the general driver.
    row_bytes: float = 27.7
    scalar_factor: float = 3.5  # When the general driver has no aligned vectors.
    cramped_factor: float = 3.18  # For a large input, with few registers to spare.
    lone_store_share: float = 0.0365  # What the last epilogue adds if one warpgroup runs it.
    hidden_share: float = 0.468  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 6.27  # Norms that stand for the slowest of several resources.
    l2_norm: float = 148
    memory_norm: float = 2.33
    finish_ns: float = 2340
    slice_ns: float = 13.3
    partial_bytes: float = 2150  # The whole GPU's, as are the next two.
    triangle_elements: float = 2320
    pack_bytes: float = 3050
    pack_ns: float = 2410
    crossing_ns: float = 1220  # What transposing adds to `pack`.

    # The halo kernel's own.
    halo_start_ns: float = 276
    halo_clocks: float = 1.81
    halo_l2_bytes: float = 25900  # The whole GPU's, as is the next.
    halo_memory_bytes: float = 4050
    halo_block_bytes: float = 52.8
    halo_line_ns: float = 1  # TMA's time for a line.
    halo_step_ns: float = 9.25
    halo_turn_ns: float = 404  # From one warpgroup's last product to the other's first.
    halo_shallow_factor: float = 0.987  # For two stages.
    halo_store_ns: float = 283
    halo_staged_elements: float = 9.55
    halo_pieces: float = 5.11
    halo_strided_pieces: float = 3.01
    halo_partial_elements: float = 5.19
    halo_norm: float = 6.08

    # The direct kernel's own.
    direct_launch_ns: float = 1430
    direct_load_ns: float = 650
    direct_instructions: float = 190
    direct_memory_bytes: float = 2740  # The whole GPU's.

    # The multistage kernel's own.
    launch_ns: float = 1740
    block_ns: float = 46.1  # A tile's first load, and its epilogue's.
    barrier_ns: float = 9.33
    copy_latency_ns: float = 312  # Which the other stages must cover.
    held_latency_ns: float = 743  # Of a step whose copies pass through registers.
    copy_ns: float = 4.92  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.46  # What one through registers takes beyond that.
    gap_share: float = 0.0561  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 47.4
    read_bytes: float = 38.9  # From shared memory, by one scheduler's warps.
    double_products: float = 257
    fma_products: float = 153
    word_bytes: float = 4460  # As product_bytes, by mma.sync.
    block_store_bytes: float = 30.7
    warp_elements: float = 14.2  # Through one warp's epilogue.
    warp_ns: float = 49.5  # What a warp's start and end take of an SM.
    short_copy_factor: float = 0.945  # For steps of less than 128 bytes.
    memory_factor: float = 1.13
    warp_norm: float = 18.1
    turns_norm: float = 9.44
    overlap_norm: float = 2.77


RATES = Rates()
