"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 1350
    cluster_ns: float = 117
    a_multicast_ns: float = 55.5  # What sharing A adds to a step.
    b_multicast_ns: float = 14.4
    step_ns: float = 10.5  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 112  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 143
    latency_ns: float = 359  # Of a load, which the other stages must cover.
    product_bytes: float = 7780  # m * n * the bytes along k.
    narrow_columns: float = 87.7  # What reading A costs an instruction, in columns of B.
    landing_bytes: float = 117
    l2_bytes: float = 11900  # The whole GPU's.
    short_line_factor: float = 1.77  # For lines of less than 128 bytes.
    rereading_share: float = 0.198  # Of an operand that many clusters read.
    memory_bytes: float = 3840  # The whole GPU's.
    block_memory_bytes: float = 320
    output_share: float = 1.05  # Of the output, which L2 partly absorbs.
    store_bytes: float = 31.6
    realigned_bytes: float = 20
    row_elements: float = 53.1  # Through the general driver.
    row_bytes: float = 25.5
    scalar_factor: float = 1.92  # When the general driver has no aligned vectors.
    hidden_share: float = 0.713  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 7.82  # Norms that stand for the slowest of several resources.
    l2_norm: float = 12.8
    memory_norm: float = 1.74
    finish_ns: float = 1070
    slice_ns: float = 121
    partial_bytes: float = 1690  # The whole GPU's, as are the next two.
    triangle_elements: float = 359
    pack_bytes: float = 2510
    pack_ns: float = 1260


RATES = Rates()
