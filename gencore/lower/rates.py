"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 1460
    cluster_ns: float = 99.1
    lockstep_ns: float = 38.6  # What a cluster adds to a step.
    step_ns: float = 15.6  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 79.1  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 196
    latency_ns: float = 656  # Of a load, which the other stages must cover.
    product_bytes: float = 9550  # m * n * the bytes along k.
    narrow_columns: float = 72.6  # What reading A costs an instruction, in columns of B.
    landing_bytes: float = 562
    l2_bytes: float = 14300  # The whole GPU's.
    neighbour_share: float = 0.854  # Of a load that the next block makes too.
    short_line_factor: float = 1.52  # For lines of less than 128 bytes.
    rereading_share: float = 0.181  # Of an operand that many clusters read.
    memory_bytes: float = 3370  # The whole GPU's.
    block_memory_bytes: float = 140
    output_share: float = 0.828  # Of the output, which L2 partly absorbs.
    store_bytes: float = 32.5
    row_elements: float = 29  # Through the general driver.
    row_bytes: float = 12.5
    scalar_factor: float = 0.825  # When the general driver has no aligned vectors.
    hidden_share: float = 0.588  # Of a cooperative epilogue, behind the other warpgroup's products.
    sharpness: float = 2.31  # The norm that stands for the slowest of several resources.
    finish_ns: float = 1020
    slice_ns: float = 99.4
    partial_bytes: float = 1750  # The whole GPU's, as are the next two.
    triangle_elements: float = 402
    pack_bytes: float = 2850
    pack_ns: float = 2160


RATES = Rates()
