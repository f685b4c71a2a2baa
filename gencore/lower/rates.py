"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 650
    cluster_ns: float = 242
    consumer_ns: float = 39.1  # For each warpgroup that shares a tile.
    first_stage_bytes: float = 198
    phase_ns: float = 451  # Finding the taps and the pixels of a tile of a strided dgrad.
    phased_cluster_factor: float = 1.04
    shifted_factor: float = 1.18
    shared_windows_factor: float = 0.95
    shared_filters_factor: float = 1.07
    tall_windows_factor: float = 1.05
    a_multicast_ns: float = 9.12  # What sharing A adds to a step.
    b_multicast_ns: float = 2.43
    step_ns: float = 9.91  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 112  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 242
    latency_ns: float = 406  # Of a load, which the other stages must cover.
    product_bytes: float = 8090  # m * n * the bytes along k.
    narrow_columns: float = 107  # What reading A costs an instruction, in columns of B.
    planes_factor: float = 1.08  # For products of packed planes,
    wide_planes_factor: float = 1.16  # and in instructions of more than 128 columns.
    window_line_ns: float = 1.12  # TMA's time for a pixel of an im2col load.
    split_product_bytes: float = 10900  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 410  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 224  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 2.17
    fed_double_products: float = 286  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 275
    double_norm: float = 7.85
    double_step_ns: float = 90.1
    hand_over_ns: float = 881  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 38.6
    collect_ns: float = 364  # Another reads them.
    collect_bytes: float = 154
    gather_ns: float = 309  # The blocks of a cluster that divides K exchange their sums.
    gather_block_ns: float = 99.8
    gather_bytes: float = 29.2
    spread_share: float = 0.637  # Of an epilogue, which several SMs then run sooner than one.
    combine_ns: float = 260  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 57.2
    transposing_ns: float = 62.7  # What reading A into registers adds to a step.
    straddling_landing: float = 1.42  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.428  # for TMA and for L2.
    staggered_l2: float = 0.397  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.326  # for L2 and for memory.
    landing_bytes: float = 123
    fetching_share: float = 0.216  # What a byte takes beyond that if the block itself asks for it,
    lone_share: float = 0.0892  # and if it is in a cluster that shares nothing.
    powered_bytes: float = 639  # Fetching takes power from the products.
    idle_share: float = 0.387  # Of an idle SM's time, which the others gain as their clock rises.
    l2_bytes: float = 10400  # The whole GPU's.
    short_line_factor: float = 1.65  # For lines of less than 128 bytes.
    rereading_share: float = 0.325  # Of an operand that many clusters read.
    memory_bytes: float = 3330  # The whole GPU's.
    block_memory_bytes: float = 311
    output_share: float = 0.911  # Of the output, which L2 partly absorbs.
    store_bytes: float = 27
    transposed_bytes: float = 22
    staged_bytes: float = 57.2  # In and out, when the whole tile is staged.
    realigned_bytes: float = 20.9
    scattered_pieces: float = 142
    row_elements: float = 178  # Through the general driver.
    row_bytes: float = 26.6
    scalar_factor: float = 2.16  # When the general driver has no aligned vectors.
    cramped_factor: float = 2.92  # For a large input, with few registers to spare.
    lone_store_share: float = 0.0142  # What the last epilogue adds if one warpgroup runs it.
    hidden_share: float = 0.547  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 6.65  # Norms that stand for the slowest of several resources.
    l2_norm: float = 101
    memory_norm: float = 1.98
    finish_ns: float = 1670
    slice_ns: float = 5.47
    partial_bytes: float = 1990  # The whole GPU's, as are the next two.
    triangle_elements: float = 1080
    pack_bytes: float = 3040
    pack_ns: float = 2170
    crossing_ns: float = 968  # What transposing adds to `pack`.

    # The halo kernel's own.
    halo_start_ns: float = 722
    halo_cluster_ns: float = 245
    halo_clocks: float = 1.68
    halo_l2_bytes: float = 12100  # The whole GPU's, as is the next.
    halo_memory_bytes: float = 3590
    halo_block_bytes: float = 54
    halo_line_ns: float = 1.02  # TMA's time for a line.
    halo_step_ns: float = 11.7
    halo_turn_ns: float = 359  # From one warpgroup's last product to the other's first.
    halo_shallow_factor: float = 1.19  # For two stages.
    halo_store_ns: float = 260
    halo_staged_elements: float = 21.2
    halo_partial_elements: float = 15
    halo_norm: float = 4.66

    # The multistage kernel's own.
    launch_ns: float = 1530
    block_ns: float = 60.3  # A tile's first load, and its epilogue's.
    barrier_ns: float = 10.5
    copy_latency_ns: float = 397  # Which the other stages must cover.
    held_latency_ns: float = 887  # Of a step whose copies pass through registers.
    copy_ns: float = 5  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.46  # What one through registers takes beyond that.
    gap_share: float = 0.0498  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 44
    read_bytes: float = 57.3  # From shared memory, by one scheduler's warps.
    double_products: float = 252
    fma_products: float = 168
    word_bytes: float = 4890  # As product_bytes, by mma.sync.
    block_store_bytes: float = 37.5
    warp_elements: float = 12.8  # Through one warp's epilogue.
    warp_ns: float = 50.6  # What a warp's start and end take of an SM.
    short_copy_factor: float = 1.01  # For steps of less than 128 bytes.
    memory_factor: float = 1.14
    warp_norm: float = 14.5
    turns_norm: float = 4.86
    overlap_norm: float = 3.73


RATES = Rates()
