"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 1070
    cluster_ns: float = 108
    a_multicast_ns: float = 7.32  # What sharing A adds to a step.
    b_multicast_ns: float = 5.56
    step_ns: float = 13.4  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 88.7  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 201
    latency_ns: float = 378  # Of a load, which the other stages must cover.
    product_bytes: float = 7240  # m * n * the bytes along k.
    narrow_columns: float = 99.8  # What reading A costs an instruction, in columns of B.
    split_product_bytes: float = 7160  # As product_bytes, for planes that the kernel makes.
    split_rows_ns: float = 396  # A warpgroup's time for a strip's step, beside its products.
    split_columns_ns: float = 241  # Of the splitters: once, and again for each 64 columns.
    split_norm: float = 4.02
    fed_double_products: float = 279  # float64 multiplications, from stages that TMA fills.
    double_read_bytes: float = 242
    double_norm: float = 4.32
    double_step_ns: float = 100
    hand_over_ns: float = 901  # Stream-K: a cluster stores its sums and raises its flags.
    hand_over_bytes: float = 28.6
    collect_ns: float = 293  # Another reads them.
    collect_bytes: float = 115
    combine_ns: float = 191  # Warpgroups that divide each step add their sums.
    combine_bytes: float = 45.8
    transposing_ns: float = 16.8  # What reading A into registers adds to a step.
    straddling_landing: float = 0.916  # What a line in two cache lines costs beyond another,
    straddling_l2: float = 0.624  # for TMA and for L2.
    staggered_l2: float = 0.325  # The same for a line that stream-K reads at different times,
    staggered_memory: float = 0.155  # for L2 and for memory.
    landing_bytes: float = 105
    powered_bytes: float = 1380  # Fetching takes power from the products.
    idle_share: float = 0.22  # Of an idle SM's time, which the others gain as their clock rises.
    l2_bytes: float = 9620  # The whole GPU's.
    short_line_factor: float = 1.66  # For lines of less than 128 bytes.
    rereading_share: float = 0.163  # Of an operand that many clusters read.
    memory_bytes: float = 3830  # The whole GPU's.
    block_memory_bytes: float = 337
    output_share: float = 1.06  # Of the output, which L2 partly absorbs.
    store_bytes: float = 23.7
    staged_bytes: float = 99.5  # In and out, when the whole tile is staged.
    realigned_bytes: float = 17.6
    scattered_pieces: float = 48.8
    row_elements: float = 109  # Through the general driver.
    row_bytes: float = 29.2
    scalar_factor: float = 1.39  # When the general driver has no aligned vectors.
    cramped_factor: float = 2.12  # For a large input, with few registers to spare.
    lone_store_share: float = 0.0997  # What the last epilogue adds if one warpgroup runs it.
    hidden_share: float = 0.538  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 5.33  # Norms that stand for the slowest of several resources.
    l2_norm: float = 39.6
    memory_norm: float = 2.01
    finish_ns: float = 1070
    slice_ns: float = 16.6
    partial_bytes: float = 1010  # The whole GPU's, as are the next two.
    triangle_elements: float = 685
    pack_bytes: float = 4080
    pack_ns: float = 2290
    crossing_ns: float = 1030  # What transposing adds to `pack`.

    # The multistage kernel's own.
    launch_ns: float = 1380
    block_ns: float = 120  # A tile's first load, and its epilogue's.
    barrier_ns: float = 12.8
    copy_latency_ns: float = 357  # Which the other stages must cover.
    held_latency_ns: float = 561  # Of a step whose copies pass through registers.
    copy_ns: float = 2.44  # What each of a lane's copies takes of its warp's scheduler.
    held_copy_ns: float = 2.44  # What one through registers takes beyond that.
    gap_share: float = 0.0455  # Of a scheduler's time, idle between one warp's instructions.
    copied_bytes: float = 45.7
    read_bytes: float = 42.6  # From shared memory, by one scheduler's warps.
    double_products: float = 287
    fma_products: float = 116
    word_bytes: float = 5240  # As product_bytes, by mma.sync.
    block_store_bytes: float = 44.4
    warp_elements: float = 9.37  # Through one warp's epilogue.
    warp_ns: float = 58.6  # What a warp's start and end take of an SM.
    short_copy_factor: float = 1.42  # For steps of less than 128 bytes.
    memory_factor: float = 1.34
    warp_norm: float = 7.61
    turns_norm: float = 1.98
    overlap_norm: float = 3.51


RATES = Rates()
