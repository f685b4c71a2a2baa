"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 1070
    cluster_ns: float = 135
    a_multicast_ns: float = 7.4  # What sharing A adds to a step.
    b_multicast_ns: float = 3.66
    step_ns: float = 14.1  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 98.2  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 235
    latency_ns: float = 400  # Of a load, which the other stages must cover.
    product_bytes: float = 7070  # m * n * the bytes along k.
    narrow_columns: float = 83.9  # What reading A costs an instruction, in columns of B.
    planes_factor: float = 1.04  # For products of packed planes.
    split_product_bytes: float = 8180  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 446  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 248  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 3.37
    fed_double_products: float = 280  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 268
    double_norm: float = 4.32
    double_step_ns: float = 93.5
    hand_over_ns: float = 882  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 28.8
    collect_ns: float = 308  # Another reads them.
    collect_bytes: float = 110
    gather_ns: float = 200  # The blocks of a cluster that divides K exchange their sums.
    gather_block_ns: float = 30
    gather_bytes: float = 30
    spread_share: float = 0.5  # Of an epilogue, which several SMs then run sooner than one.
    combine_ns: float = 213  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 48.6
    transposing_ns: float = 21.7  # What reading A into registers adds to a step.
    straddling_landing: float = 0.758  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.523  # for TMA and for L2.
    staggered_l2: float = 0.383  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.158  # for L2 and for memory.
    landing_bytes: float = 111
    powered_bytes: float = 677  # Fetching takes power from the products.
    idle_share: float = 0.401  # Of an idle SM's time, which the others gain as their clock rises.
    l2_bytes: float = 9850  # The whole GPU's.
    short_line_factor: float = 1.83  # For lines of less than 128 bytes.
    rereading_share: float = 0.157  # Of an operand that many clusters read.
    memory_bytes: float = 3920  # The whole GPU's.
    block_memory_bytes: float = 333
    output_share: float = 1.18  # Of the output, which L2 partly absorbs.
    store_bytes: float = 24.5
    staged_bytes: float = 110  # In and out, when the whole tile is staged.
    realigned_bytes: float = 15.9
    scattered_pieces: float = 62.7
    row_elements: float = 122  # Through the general driver.
    row_bytes: float = 31.8
    scalar_factor: float = 1.44  # When the general driver has no aligned vectors.
    cramped_factor: float = 2.2  # For a large input, with few registers to spare.
    lone_store_share: float = 0.0694  # What the last epilogue adds if one warpgroup runs it.
    hidden_share: float = 0.583  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 5.32  # Norms that stand for the slowest of several resources.
    l2_norm: float = 53.4
    memory_norm: float = 2.02
    finish_ns: float = 988
    slice_ns: float = 15.9
    partial_bytes: float = 1210  # The whole GPU's, as are the next two.
    triangle_elements: float = 749
    pack_bytes: float = 4310
    pack_ns: float = 2460
    crossing_ns: float = 976  # What transposing adds to `pack`.

    # The multistage kernel's own.
    launch_ns: float = 1510
    block_ns: float = 100  # A tile's first load, and its epilogue's.
    barrier_ns: float = 12.3
    copy_latency_ns: float = 342  # Which the other stages must cover.
    held_latency_ns: float = 561  # Of a step whose copies pass through registers.
    copy_ns: float = 2.78  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.45  # What one through registers takes beyond that.
    gap_share: float = 0.0464  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 46.9
    read_bytes: float = 39.9  # From shared memory, by one scheduler's warps.
    double_products: float = 281
    fma_products: float = 112
    word_bytes: float = 4830  # As product_bytes, by mma.sync.
    block_store_bytes: float = 43.9
    warp_elements: float = 10.1  # Through one warp's epilogue.
    warp_ns: float = 54.9  # What a warp's start and end take of an SM.
    short_copy_factor: float = 1.47  # For steps of less than 128 bytes.
    memory_factor: float = 1.33
    warp_norm: float = 8.4
    turns_norm: float = 2.18
    overlap_norm: float = 3.11


RATES = Rates()
