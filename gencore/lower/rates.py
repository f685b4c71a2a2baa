"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 1310
    cluster_ns: float = 122
    a_multicast_ns: float = 44.1  # What sharing A adds to a step.
    b_multicast_ns: float = 3.91
    step_ns: float = 9.41  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 115  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 133
    latency_ns: float = 349  # Of a load, which the other stages must cover.
    product_bytes: float = 7650  # m * n * the bytes along k.
    narrow_columns: float = 108  # What reading A costs an instruction, in columns of B.
    split_product_bytes: float = 5800  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 330  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 110  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 6
    fed_double_products: float = 250  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 200
    double_norm: float = 6
    double_step_ns: float = 50
    hand_over_ns: float = 900  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 50
    hidden_hand_over_share: float = 0.3  # Of that, beside the other warpgroup's products.
    collect_ns: float = 600  # Another reads them.
    collect_bytes: float = 100
    transposing_ns: float = 20  # What reading A into registers adds to a step.
    straddling_share: float = 2  # Of an A that is loaded from before its rows.
    landing_bytes: float = 111
    l2_bytes: float = 11100  # The whole GPU's.
    short_line_factor: float = 2.02  # For lines of less than 128 bytes.
    rereading_share: float = 0.214  # Of an operand that many clusters read.
    memory_bytes: float = 3780  # The whole GPU's.
    block_memory_bytes: float = 347
    output_share: float = 0.929  # Of the output, which L2 partly absorbs.
    store_bytes: float = 26.2
    staged_bytes: float = 70  # In and out, when the whole tile is staged.
    realigned_bytes: float = 20
    scattered_pieces: float = 8
    row_elements: float = 92.1  # Through the general driver.
    row_bytes: float = 8.67
    scalar_factor: float = 1.92  # When the general driver has no aligned vectors.
    hidden_share: float = 0.711  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 9.99  # Norms that stand for the slowest of several resources.
    l2_norm: float = 14.5
    memory_norm: float = 1.83
    finish_ns: float = 1210
    slice_ns: float = 96.6
    partial_bytes: float = 1670  # The whole GPU's, as are the next two.
    triangle_elements: float = 345
    pack_bytes: float = 3310
    pack_ns: float = 3270
    crossing_ns: float = 1500  # What transposing adds to `pack`.

    # The multistage kernel's own.
    launch_ns: float = 1230
    block_ns: float = 230  # A tile's first load, and its epilogue's.
    barrier_ns: float = 15
    copy_latency_ns: float = 238  # Which the other stages must cover.
    held_latency_ns: float = 486  # Of a step whose copies pass through registers.
    copy_ns: float = 1.8  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.39  # What one through registers takes beyond that.
    gap_share: float = 0.0476  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 65.4
    read_bytes: float = 57.6  # From shared memory, by one scheduler's warps.
    double_products: float = 324
    fma_products: float = 245
    word_bytes: float = 5140  # As product_bytes, by mma.sync.
    block_store_bytes: float = 73.3
    warp_elements: float = 6.81  # Through one warp's epilogue.
    warp_ns: float = 84.4  # What a warp's start and end take of an SM.
    short_copy_factor: float = 1.12  # For steps of less than 128 bytes.
    memory_factor: float = 1.23
    warp_norm: float = 7.54
    turns_norm: float = 1.26
    overlap_norm: float = 5.3


RATES = Rates()
