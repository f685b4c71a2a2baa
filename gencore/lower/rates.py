"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 1080
    cluster_ns: float = 92.4
    a_multicast_ns: float = 15.4  # What sharing A adds to a step.
    b_multicast_ns: float = 4.47
    step_ns: float = 15.9  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 75.3  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 210
    latency_ns: float = 355  # Of a load, which the other stages must cover.
    product_bytes: float = 6840  # m * n * the bytes along k.
    narrow_columns: float = 101  # What reading A costs an instruction, in columns of B.
    split_product_bytes: float = 6460  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 399  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 268  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 5.19
    fed_double_products: float = 265  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 208
    double_norm: float = 4.65
    double_step_ns: float = 90.8
    hand_over_ns: float = 1050  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 20.6
    collect_ns: float = 333  # Another reads them.
    collect_bytes: float = 135
    combine_ns: float = 154  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 39.7
    transposing_ns: float = 24.9  # What reading A into registers adds to a step.
    straddling_landing: float = 0.725  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.476  # for TMA and for L2.
    staggered_l2: float = 0.384  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.166  # for L2 and for memory.
    landing_bytes: float = 107
    l2_bytes: float = 9860  # The whole GPU's.
    short_line_factor: float = 1.79  # For lines of less than 128 bytes.
    rereading_share: float = 0.185  # Of an operand that many clusters read.
    memory_bytes: float = 3700  # The whole GPU's.
    block_memory_bytes: float = 343
    output_share: float = 1.08  # Of the output, which L2 partly absorbs.
    store_bytes: float = 24.3
    staged_bytes: float = 120  # In and out, when the whole tile is staged.
    realigned_bytes: float = 15.5
    scattered_pieces: float = 27.6
    row_elements: float = 101  # Through the general driver.
    row_bytes: float = 24.7
    scalar_factor: float = 1.37  # When the general driver has no aligned vectors.
    hidden_share: float = 0.537  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 5.48  # Norms that stand for the slowest of several resources.
    l2_norm: float = 17.9
    memory_norm: float = 2.11
    finish_ns: float = 1040
    slice_ns: float = 32.8
    partial_bytes: float = 1070  # The whole GPU's, as are the next two.
    triangle_elements: float = 495
    pack_bytes: float = 4960
    pack_ns: float = 2490
    crossing_ns: float = 1210  # What transposing adds to `pack`.

    # The multistage kernel's own.
    launch_ns: float = 1080
    block_ns: float = 170  # A tile's first load, and its epilogue's.
    barrier_ns: float = 13.7
    copy_latency_ns: float = 353  # Which the other stages must cover.
    held_latency_ns: float = 520  # Of a step whose copies pass through registers.
    copy_ns: float = 1.91  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.41  # What one through registers takes beyond that.
    gap_share: float = 0.046  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 51.3
    read_bytes: float = 47.8  # From shared memory, by one scheduler's warps.
    double_products: float = 338
    fma_products: float = 137
    word_bytes: float = 5850  # As product_bytes, by mma.sync.
    block_store_bytes: float = 52.6
    warp_elements: float = 7.99  # Through one warp's epilogue.
    warp_ns: float = 74.7  # What a warp's start and end take of an SM.
    short_copy_factor: float = 1.3  # For steps of less than 128 bytes.
    memory_factor: float = 1.43
    warp_norm: float = 7.67
    turns_norm: float = 1.25
    overlap_norm: float = 4.32


RATES = Rates()
