"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 819
    cluster_ns: float = 120
    a_multicast_ns: float = 6.68  # What sharing A adds to a step.
    b_multicast_ns: float = 2.75
    step_ns: float = 6.41  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 65.3  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 444
    latency_ns: float = 408  # Of a load, which the other stages must cover.
    product_bytes: float = 7770  # m * n * the bytes along k.
    narrow_columns: float = 62.8  # What reading A costs an instruction, in columns of B.
    planes_factor: float = 1.08  # For products of packed planes,
    wide_planes_factor: float = 1.13  # and in instructions of more than 128 columns.
    window_line_ns: float = 1.54  # TMA's time for a pixel of an im2col load.
    split_product_bytes: float = 10300  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 422  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 202  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 2.27
    fed_double_products: float = 290  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 250
    double_norm: float = 7.73
    double_step_ns: float = 70
    hand_over_ns: float = 1120  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 22.8
    collect_ns: float = 327  # Another reads them.
    collect_bytes: float = 168
    gather_ns: float = 228  # The blocks of a cluster that divides K exchange their sums.
    gather_block_ns: float = 79.2
    gather_bytes: float = 16.5
    spread_share: float = 0.509  # Of an epilogue, which several SMs then run sooner than one.
    combine_ns: float = 258  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 57.9
    transposing_ns: float = 61.5  # What reading A into registers adds to a step.
    straddling_landing: float = 0.433  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.422  # for TMA and for L2.
    staggered_l2: float = 0.337  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.139  # for L2 and for memory.
    landing_bytes: float = 130
    fetching_share: float = 0.4  # What a byte takes beyond that if the block itself asks for it,
    lone_share: float = 0.1  # and if it is in a cluster that shares nothing.
    powered_bytes: float = 372  # Fetching takes power from the products.
    idle_share: float = 0.283  # Of an idle SM's time, which the others gain as their clock rises.
    l2_bytes: float = 9670  # The whole GPU's.
    short_line_factor: float = 1.67  # For lines of less than 128 bytes.
    rereading_share: float = 0.165  # Of an operand that many clusters read.
    memory_bytes: float = 3520  # The whole GPU's.
    block_memory_bytes: float = 311
    output_share: float = 1.08  # Of the output, which L2 partly absorbs.
    store_bytes: float = 28.7
    staged_bytes: float = 113  # In and out, when the whole tile is staged.
    realigned_bytes: float = 31.3
    scattered_pieces: float = 137
    row_elements: float = 167  # Through the general driver.
    row_bytes: float = 25.9
    scalar_factor: float = 1.64  # When the general driver has no aligned vectors.
    cramped_factor: float = 2.46  # For a large input, with few registers to spare.
    lone_store_share: float = 0.0129  # What the last epilogue adds if one warpgroup runs it.
    hidden_share: float = 0.628  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 9.69  # Norms that stand for the slowest of several resources.
    l2_norm: float = 109
    memory_norm: float = 2.1
    finish_ns: float = 1830
    slice_ns: float = 5.44
    partial_bytes: float = 1530  # The whole GPU's, as are the next two.
    triangle_elements: float = 1010
    pack_bytes: float = 3660
    pack_ns: float = 2740
    crossing_ns: float = 1560  # What transposing adds to `pack`.

    # The halo kernel's own.
    halo_start_ns: float = 1070
    halo_cluster_ns: float = 288
    halo_clocks: float = 1.8
    halo_l2_bytes: float = 7180  # The whole GPU's, as is the next.
    halo_memory_bytes: float = 2840
    halo_block_bytes: float = 54.4
    halo_line_ns: float = 1.1  # TMA's time for a line.
    halo_step_ns: float = 11.1
    halo_turn_ns: float = 149  # From one warpgroup's last product to the other's first.
    halo_shallow_factor: float = 1.3  # For two stages.
    halo_store_ns: float = 307
    halo_staged_elements: float = 23.1
    halo_partial_elements: float = 24.4
    halo_norm: float = 6.03

    # The multistage kernel's own.
    launch_ns: float = 1550
    block_ns: float = 62  # A tile's first load, and its epilogue's.
    barrier_ns: float = 10.6
    copy_latency_ns: float = 501  # Which the other stages must cover.
    held_latency_ns: float = 583  # Of a step whose copies pass through registers.
    copy_ns: float = 4.83  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.46  # What one through registers takes beyond that.
    gap_share: float = 0.0507  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 42.9
    read_bytes: float = 37.5  # From shared memory, by one scheduler's warps.
    double_products: float = 261
    fma_products: float = 103
    word_bytes: float = 5310  # As product_bytes, by mma.sync.
    block_store_bytes: float = 35.9
    warp_elements: float = 12.5  # Through one warp's epilogue.
    warp_ns: float = 57  # What a warp's start and end take of an SM.
    short_copy_factor: float = 0.998  # For steps of less than 128 bytes.
    memory_factor: float = 1.16
    warp_norm: float = 13.6
    turns_norm: float = 4.06
    overlap_norm: float = 3.87


RATES = Rates()
