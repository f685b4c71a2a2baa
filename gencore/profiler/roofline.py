"""A GPU's peak rates, at its highest clocks."""

from dataclasses import dataclass

from gencore.core.dtypes import F32, F64, FP8, S8
from gencore.ops.problem import Problem
from gencore.runtime.gpu import Gpu


@dataclass(frozen=True)
class _Rates:
    """Dense operations of one SM in one clock."""

    tensor_16_bit: int
    tensor_fp8: int
    tensor_float64: int
    fma_float32: int


_RATES = {80: _Rates(2048, 2048, 128, 128), 90: _Rates(4096, 8192, 256, 256)}
_FLOAT32_COST = {"default": 6, "fast": 3, "tf32": 2}  # In 16-bit products.


@dataclass(frozen=True)
class Roofline:
    """The limits for one type and precision."""

    flops_per_second: float
    bytes_per_second: float

    def floor_us(self, flops: int, size_bytes: int) -> float:
        """The least time that such work can take."""
        return 1e6 * max(flops / self.flops_per_second, size_bytes / self.bytes_per_second)


def roofline(gpu: Gpu, problem: Problem) -> Roofline | None:
    """None for an architecture whose rates differ from card to card."""
    rates = _RATES.get(gpu.target.capability)
    if rates is None:
        return None
    clocks_per_second = 1e3 * gpu.attribute("CLOCK_RATE") * gpu.target.sm_count
    transfers_per_second = 2e3 * gpu.attribute("MEMORY_CLOCK_RATE")
    return Roofline(
        clocks_per_second * _rate(rates, problem),
        transfers_per_second * gpu.attribute("GLOBAL_MEMORY_BUS_WIDTH") / 8,
    )


def _rate(rates: _Rates, problem: Problem) -> float:
    dtype = problem.dtypes[0].real
    if dtype is F64:
        return rates.tensor_float64
    if dtype is F32:
        cost = _FLOAT32_COST.get(problem.precision)
        return rates.tensor_16_bit / cost if cost else rates.fma_float32
    return rates.tensor_fp8 if dtype in FP8 else rates.tensor_16_bit * (2 if dtype is S8 else 1)
