"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 (see tools/fit_costs.py). A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 479
    cluster_ns: float = 276
    consumer_ns: float = 411  # For each warpgroup that shares a tile.
    filling_line_ns: float = 0.121  # For each line of the first steps.
    phase_ns: float = 250  # Finding the taps and the pixels of a tile of a strided dgrad.
    phased_cluster_factor: float = 1.07  # For a cluster that multicasts in one.
    shifted_factor: float = 1.07  # For an A that is read in place at an odd pitch,
    shared_shifted_factor: float = 1.05  # and multicast,
    tall_shifted_factor: float = 0.989  # in tiles that are taller than wide.
    shared_windows_factor: float = 0.927  # For a convolution that multicasts its windows,
    shared_filters_factor: float = 1.12  # or its filters,
    tall_windows_factor: float = 1.05  # or has planes of more than 128 rows.
    a_multicast_ns: float = 12.3  # What sharing A adds to a step.
    b_multicast_ns: float = 4.7
    step_ns: float = 4.4  # Of a warpgroup that multiplies alone.
    chain_ns: float = 28.7  # The same, if each instruction adds to the sums of the one before.
    promotion_ns: float = 107  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 68.7
    latency_ns: float = 364  # Of a load, which the other stages must cover.
    product_bytes: float = 7690  # m * n * the bytes along k.
    narrow_columns: float = 116  # What reading A costs an instruction, in columns of B.
    planes_factor: float = 1.07  # For products of packed planes,
    wide_planes_factor: float = 1.15  # and in instructions of more than 128 columns.
    shallow_factor: float = 1.05  # For a tile that has room for only two stages.
    shared_planes_factor: float = 0.945  # For packed planes that a long sum multicasts.
    window_line_ns: float = 0.642  # TMA's time for a pixel of an im2col load.
    split_product_bytes: float = 10800  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 434  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 189  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 1.82
    fed_double_products: float = 268  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 250
    double_norm: float = 16.8
    double_step_ns: float = 124
    hand_over_ns: float = 198  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 262
    collect_ns: float = 588  # Another reads them.
    collect_bytes: float = 49.8
    gather_ns: float = 227  # The blocks of a cluster that divides K exchange their sums.
    gather_block_ns: float = 212
    gather_bytes: float = 77
    crowded_gather_bytes: float = 399  # What they take on top among more than two blocks.
    spread_share: float = 0.157  # Of an epilogue, which several SMs then run sooner than one.
    combine_ns: float = 278  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 66.4
    transposing_ns: float = 51.9  # What reading A into registers adds to a step.
    straddling_fetch: float = 3.75  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 1.34  # for TMA and for L2.
    shared_straddling: float = 0.632  # The part of that for a line that is multicast.
    short_fetch: float = 1.98  # What the missing part of a short line costs all the same,
    short_landing: float = 0.145  # to ask for and to land.
    uneven_share: float = 0.457  # Of how much longer than the others the longest phase's tile is.
    handing_turn_ns: float = 44.5  # From one ping-pong warpgroup to the other.
    lone_exchange_factor: float = 1.61  # For stream-K's exchange by one warpgroup.
    staggered_share: float = 0.0472  # What steps lose when stream-K takes them at different times.
    staggered_l2: float = 0.203  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.758  # for L2 and for memory.
    box_bytes: float = 3890  # What asking TMA for a box takes, as bytes that are asked for.
    landing_bytes: float = 127
    fetching_bytes: float = 193  # What a block itself asks for.
    lone_share: float = 0.44  # What that takes more in a pair that shares nothing.
    powered_products: float = 46900  # As product_bytes, if they alone took all the GPU's power.
    powered_bytes: float = 186  # The same for bytes that land,
    fetched_power: float = 0.863  # and what a byte from L2 takes beyond that.
    integer_power: float = 0.371  # The share of the products' power that int8 takes.
    power_norm: float = 5.18
    crowding_ns: float = 4.11  # For each block that asks for the same first lines.
    l2_bytes: float = 10600  # The whole GPU's.
    short_line_factor: float = 1.81  # For lines of less than 128 bytes.
    rereading_share: float = 0.269  # Of an operand that many clusters read.
    memory_bytes: float = 3100  # The whole GPU's.
    large_cluster_factor: float = 1.22  # For memory, in clusters of three or four along K.
    block_memory_bytes: float = 310
    output_share: float = 1.01  # Of the output, which L2 partly absorbs.
    store_bytes: float = 25.3
    transposed_bytes: float = 25.2  # Stored by TMA from their transpose.
    staged_bytes: float = 135  # In and out, when the whole tile is staged.
    realigned_bytes: float = 23.7
    scattered_pieces: float = 158
    row_elements: float = 355  # Through the general driver.
    row_bytes: float = 27.6
    scalar_factor: float = 2.12  # When the general driver has no aligned vectors.
    cramped_factor: float = 3.42  # For a large input, with few registers to spare.
    lone_store_share: float = 0.0585  # What the last epilogue adds if one warpgroup runs it.
    hidden_share: float = 0.375  # Of a cooperative epilogue, behind the other warpgroup's products.
    held_share: float = 0.262  # Of the rest, if the results wait in registers.
    draining_factor: float = 1.54  # For what those take to leave, beside the products.
    mirrored_factor: float = 0.321  # For each image that TMA stores of a symmetric result.
    tapered_factor: float = 0.955  # For a kernel that tapers,
    leading_strips_factor: float = 1.07  # and for strips that run ahead of the plain squares.
    plain_diagonal_ns: float = 1900  # What one of its squares on the diagonal adds to an epilogue,
    crossed_diagonal_ns: float = 7500  # if the lanes mask it,
    swept_diagonal_ns: float = 9000  # and if the general driver does.
    further_sender_ns: float = 700  # For each that hands it sums, after the first.
    square_factor: float = 0.73  # For a cluster that shares both matrices,
    square_ns: float = 425  # and what it takes longer to start.
    step_norm: float = 5.4  # Norms that stand for the slowest of several resources.
    l2_norm: float = 170
    memory_norm: float = 2.6
    finish_ns: float = 2230
    slice_ns: float = 27
    partial_bytes: float = 2240  # The whole GPU's, as are the next two.
    triangle_elements: float = 3300
    pack_bytes: float = 3380
    pack_ns: float = 2320
    crossing_ns: float = 1400  # What transposing adds to `pack`.

    # The halo kernel's own.
    halo_start_ns: float = 112
    halo_clocks: float = 1.74
    halo_l2_bytes: float = 26100  # The whole GPU's, as is the next.
    halo_memory_bytes: float = 4190
    halo_block_bytes: float = 52.8
    halo_line_ns: float = 1.4  # TMA's time for a line.
    halo_step_ns: float = 9.91
    halo_turn_ns: float = 363  # From one warpgroup's last product to the other's first.
    halo_shallow_factor: float = 1.07  # For two stages.
    halo_store_ns: float = 384
    halo_staged_elements: float = 9.66
    halo_pieces: float = 4.97  # Scattered along the lines,
    halo_strided_pieces: float = 2.68  # and across them.
    halo_partial_elements: float = 4.91
    halo_norm: float = 12.8

    # The direct kernel's own.
    direct_launch_ns: float = 1990
    direct_load_ns: float = 580
    direct_instructions: float = 184
    direct_memory_bytes: float = 2850  # The whole GPU's.

    # The multistage kernel's own.
    launch_ns: float = 1860
    block_ns: float = 42.1  # A tile's first load, and its epilogue's.
    barrier_ns: float = 9.17
    copy_latency_ns: float = 295  # Which the other stages must cover.
    held_latency_ns: float = 631  # Of a step whose copies pass through registers.
    copy_ns: float = 6.87  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.46  # What one through registers takes beyond that.
    gap_share: float = 0.0602  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 48.2
    read_bytes: float = 41.8  # From shared memory, by one scheduler's warps.
    double_products: float = 265
    fma_products: float = 157
    word_bytes: float = 4710  # As product_bytes, by mma.sync.
    block_store_bytes: float = 30.3
    warp_elements: float = 14.6  # Through one warp's epilogue.
    warp_ns: float = 45.8  # What a warp's start and end take of an SM.
    short_copy_factor: float = 0.958  # For steps of less than 128 bytes.
    memory_factor: float = 0.994
    warp_norm: float = 19.7
    turns_norm: float = 9.35
    overlap_norm: float = 2.71


RATES = Rates()
