"""The constants of the cost model."""

from dataclasses import dataclass


@dataclass
class Rates:
    """Fitted to an H100 by tools/fit_costs.py. A rate is per nanosecond and, unless said, SM."""

    start_ns: float = 1340
    cluster_ns: float = 114
    a_multicast_ns: float = 48.9  # What sharing A adds to a step.
    b_multicast_ns: float = 4.14
    step_ns: float = 21.5  # Of a warpgroup that multiplies alone.
    promotion_ns: float = 126  # The same, for each instruction whose sums it promotes.
    tile_ns: float = 150
    latency_ns: float = 389  # Of a load, which the other stages must cover.
    product_bytes: float = 7710  # m * n * the bytes along k.
    narrow_columns: float = 65.8  # What reading A costs an instruction, in columns of B.
    landing_bytes: float = 124
    l2_bytes: float = 13800  # The whole GPU's.
    short_line_factor: float = 1.99  # For lines of less than 128 bytes.
    rereading_share: float = 0.168  # Of an operand that many clusters read.
    memory_bytes: float = 3990  # The whole GPU's.
    block_memory_bytes: float = 272
    output_share: float = 1.09  # Of the output, which L2 partly absorbs.
    store_bytes: float = 31.7
    row_elements: float = 51.5  # Through the general driver.
    row_bytes: float = 23.1
    scalar_factor: float = 1.92  # When the general driver has no aligned vectors.
    hidden_share: float = 0.645  # Of a cooperative epilogue, behind the other warpgroup's products.
    step_norm: float = 5.72  # Norms that stand for the slowest of several resources.
    l2_norm: float = 5.54
    memory_norm: float = 1.66
    finish_ns: float = 1050
    slice_ns: float = 117
    partial_bytes: float = 1730  # The whole GPU's, as are the next two.
    triangle_elements: float = 392
    pack_bytes: float = 3010
    pack_ns: float = 2890


RATES = Rates()
