"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 1070
    cluster_ns: float = 102
    a_multicast_ns: float = 11.2  # What sharing A adds to a step.
    b_multicast_ns: float = 4.47
    step_ns: float = 17.5  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 81.1  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 233
    latency_ns: float = 363  # Of a load, which the other stages must cover.
    product_bytes: float = 7010  # m * n * the bytes along k.
    narrow_columns: float = 98.2  # What reading A costs an instruction, in columns of B.
    split_product_bytes: float = 6750  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 404  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 256  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 4.58
    fed_double_products: float = 272  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 230
    double_norm: float = 4.4
    double_step_ns: float = 95.8
    hand_over_ns: float = 959  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 20.5
    collect_ns: float = 294  # Another reads them.
    collect_bytes: float = 146
    combine_ns: float = 173  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 43.8
    transposing_ns: float = 25  # What reading A into registers adds to a step.
    straddling_landing: float = 0.778  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.467  # for TMA and for L2.
    staggered_l2: float = 0.361  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.137  # for L2 and for memory.
    landing_bytes: float = 107
    powered_bytes: float = 1460  # Fetching takes power from the products.
    idle_share: float = 0.205  # Of an idle SM's time, which the others gain as their clock rises.
    l2_bytes: float = 9580  # The whole GPU's.
    short_line_factor: float = 1.72  # For lines of less than 128 bytes.
    rereading_share: float = 0.175  # Of an operand that many clusters read.
    memory_bytes: float = 3680  # The whole GPU's.
    block_memory_bytes: float = 340
    output_share: float = 1.08  # Of the output, which L2 partly absorbs.
    store_bytes: float = 24
    staged_bytes: float = 119  # In and out, when the whole tile is staged.
    realigned_bytes: float = 15.4
    scattered_pieces: float = 39.5
    row_elements: float = 104  # Through the general driver.
    row_bytes: float = 25.8
    scalar_factor: float = 1.31  # When the general driver has no aligned vectors.
    hidden_share: float = 0.542  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 5.37  # Norms that stand for the slowest of several resources.
    l2_norm: float = 26.4
    memory_norm: float = 2.14
    finish_ns: float = 991
    slice_ns: float = 21.3
    partial_bytes: float = 1070  # The whole GPU's, as are the next two.
    triangle_elements: float = 596
    pack_bytes: float = 4480
    pack_ns: float = 2390
    crossing_ns: float = 1090  # What transposing adds to `pack`.

    # The multistage kernel's own.
    launch_ns: float = 1260
    block_ns: float = 140  # A tile's first load, and its epilogue's.
    barrier_ns: float = 13.3
    copy_latency_ns: float = 352  # Which the other stages must cover.
    held_latency_ns: float = 544  # Of a step whose copies pass through registers.
    copy_ns: float = 2.15  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.43  # What one through registers takes beyond that.
    gap_share: float = 0.0452  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 48.1
    read_bytes: float = 45.1  # From shared memory, by one scheduler's warps.
    double_products: float = 307
    fma_products: float = 126
    word_bytes: float = 5630  # As product_bytes, by mma.sync.
    block_store_bytes: float = 47.9
    warp_elements: float = 8.75  # Through one warp's epilogue.
    warp_ns: float = 67  # What a warp's start and end take of an SM.
    short_copy_factor: float = 1.38  # For steps of less than 128 bytes.
    memory_factor: float = 1.35
    warp_norm: float = 7.45
    turns_norm: float = 1.56
    overlap_norm: float = 3.95


RATES = Rates()
