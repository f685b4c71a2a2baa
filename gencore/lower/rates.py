"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 1160
    cluster_ns: float = 95.7
    a_multicast_ns: float = 29.4  # What sharing A adds to a step.
    b_multicast_ns: float = 3.72
    step_ns: float = 12.6  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 76.7  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 171
    latency_ns: float = 349  # Of a load, which the other stages must cover.
    product_bytes: float = 6770  # m * n * the bytes along k.
    narrow_columns: float = 117  # What reading A costs an instruction, in columns of B.
    split_product_bytes: float = 6980  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 437  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 301  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 5.52
    fed_double_products: float = 257  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 188
    double_norm: float = 5.16
    double_step_ns: float = 72.3
    hand_over_ns: float = 1080  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 19.8
    collect_ns: float = 440  # Another reads them.
    collect_bytes: float = 121
    combine_ns: float = 100  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 70
    transposing_ns: float = 26  # What reading A into registers adds to a step.
    straddling_landing: float = 0.559  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.675  # for TMA and for L2.
    staggered_l2: float = 0.381  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.198  # for L2 and for memory.
    landing_bytes: float = 98.6
    l2_bytes: float = 9990  # The whole GPU's.
    short_line_factor: float = 1.72  # For lines of less than 128 bytes.
    rereading_share: float = 0.197  # Of an operand that many clusters read.
    memory_bytes: float = 3780  # The whole GPU's.
    block_memory_bytes: float = 347
    output_share: float = 1.09  # Of the output, which L2 partly absorbs.
    store_bytes: float = 25
    staged_bytes: float = 75.9  # In and out, when the whole tile is staged.
    realigned_bytes: float = 16.2
    scattered_pieces: float = 16.9
    row_elements: float = 95.3  # Through the general driver.
    row_bytes: float = 17.8
    scalar_factor: float = 1.54  # When the general driver has no aligned vectors.
    hidden_share: float = 0.552  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 7.55  # Norms that stand for the slowest of several resources.
    l2_norm: float = 12
    memory_norm: float = 2.1
    finish_ns: float = 1090
    slice_ns: float = 64.2
    partial_bytes: float = 986  # The whole GPU's, as are the next two.
    triangle_elements: float = 400
    pack_bytes: float = 5960
    pack_ns: float = 2150
    crossing_ns: float = 1360  # What transposing adds to `pack`.

    # The multistage kernel's own.
    launch_ns: float = 1060
    block_ns: float = 221  # A tile's first load, and its epilogue's.
    barrier_ns: float = 14.4
    copy_latency_ns: float = 334  # Which the other stages must cover.
    held_latency_ns: float = 486  # Of a step whose copies pass through registers.
    copy_ns: float = 1.72  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.39  # What one through registers takes beyond that.
    gap_share: float = 0.0479  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 60.2
    read_bytes: float = 61  # From shared memory, by one scheduler's warps.
    double_products: float = 420
    fma_products: float = 115
    word_bytes: float = 5750  # As product_bytes, by mma.sync.
    block_store_bytes: float = 66.5
    warp_elements: float = 7.17  # Through one warp's epilogue.
    warp_ns: float = 94.1  # What a warp's start and end take of an SM.
    short_copy_factor: float = 1.19  # For steps of less than 128 bytes.
    memory_factor: float = 1.73
    warp_norm: float = 8.05
    turns_norm: float = 0.885
    overlap_norm: float = 4.58


RATES = Rates()
