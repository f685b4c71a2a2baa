"""The roofline floor of a row on an H100."""

import math

from .operands import convolution_specs, input_specs
from .rows import Row

_LAUNCH_US = 1.5
_BYTES_PER_US = 3e6
# The best rates seen, by the type of a component or by the precision mode.
_TFLOPS = {"bf16": 820, "f16": 790, "e4m3": 1500, "s8": 1590, "f32": 136, "f64": 66}
_MODE_TFLOPS = {"fast": 263, "tf32": 410}


def floor_us(row: Row) -> float:
    """The longer of the time for the arithmetic and that for the traffic, plus one launch."""
    inputs = [math.prod(spec.shape) * spec.dtype.size_bytes for spec in input_specs(row)]
    traffic_bytes: float = sum(inputs)
    if row.is_convolution:
        x, w, y = (spec.shape for spec in convolution_specs(row))
        terms: float = math.prod(y) * math.prod(w[1:])
        output = {"conv_fprop": y, "conv_wgrad": w}.get(row.op, x)
        traffic_bytes += math.prod(output) * row.dtype.size_bytes
        if output is not x:  # A stride longer than the filter skips pixels.
            read = math.prod(min(taps / row.size("stride"), 1) for taps in w[2:])
            traffic_bytes -= inputs[0] * (1 - read)
    else:
        outputs = row.size("b") * row.size("n" if row.is_rank_update else "m") * row.size("n")
        terms = outputs * row.size("k") / (2 if row.op in ("syrk", "herk") else 1)
        element_bytes = row.dtype.product.size_bytes
        # In place, half of the last input is read and then written.
        traffic_bytes += 0 if row.in_place else outputs * element_bytes
    flops = terms * (8 if row.dtype.kind == "complex" else 2)
    tflops = _MODE_TFLOPS.get(row.precision, _TFLOPS[row.dtype.real.short])
    return max(flops / tflops / 1e6, traffic_bytes / _BYTES_PER_US) + _LAUNCH_US
