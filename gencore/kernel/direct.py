"""The `direct` kernel: convolution by plain multiply-adds, for narrow groups."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from gencore.core.dtypes import DType
from gencore.kernel.epilogue import EpilogueSpec

_REGISTERS_PER_SM = 2**16
_WORKING_REGISTERS = 56
_MAX_RESIDENT_BLOCKS = 8


class Strip(NamedTuple):
    """A thread's windows along one axis. The other fields are those of the axis's `Window`."""

    places: int
    taps: int
    stride: int
    phases: int
    lead: int

    @property
    def span(self) -> int:
        """Pixels under the strip."""
        return ((self.places - 1) * self.stride + self.lead + self.taps - 1) // self.phases + 1


@dataclass(frozen=True)
class DirectSpec:
    """The context of kernels/direct.cu.j2."""

    template: ClassVar[str] = "kernels/direct.cu.j2"
    threads: ClassVar[int] = 128
    cluster_blocks: ClassVar[int] = 1
    shared_bytes: ClassVar[int] = 0

    label: str
    sums_taps: bool  # Or else it sums pixels, for wgrad.
    source: DType
    other: DType
    accumulator: DType
    axes: int
    strip: Strip
    groups: int
    outputs: int
    inputs: int
    order: tuple[int, ...] = ()  # A thread's coordinates, from the one that lanes step through.
    strip_order: tuple[int, ...] = ()  # For wgrad, likewise a strip's.
    source_is_adjacent: bool = False  # Whether a thread's channels are one aligned vector.
    other_is_adjacent: bool = False
    has_whole_strips: bool = False  # For wgrad, whether the strips divide their axis.
    steps: tuple[int, int] | None = None  # Both tensors' strides along the strip, if built in.
    epilogue: EpilogueSpec | None = None  # wgrad stores slices, and leaves it to the finish.

    @property
    def name(self) -> str:
        return f"{self.label}_direct_{self.strip.places}x{self.width}x{self.inputs}"

    @property
    def headers(self) -> list[str]:
        return self.epilogue.headers if self.epilogue else ["include/access.cuh"]

    @property
    def body(self) -> str:
        """The template that defines `convolve`."""
        return f"direct/over_{'taps' if self.sums_taps else 'pixels'}.cuh.j2"

    @property
    def width(self) -> int:
        """A thread's channels on the other side from the source."""
        return self.groups * self.outputs

    @property
    def registers(self) -> int:
        """About what a thread holds: sums, weights or gradients, and pixels."""
        strip, channels = self.strip, self.groups * self.inputs
        numbers = self.width * (strip.places + strip.taps * self.inputs)
        pixel_words = strip.span * max(1, channels * self.source.size_bytes // 4)
        held = numbers * self.accumulator.size_bytes // 4 + pixel_words
        return _WORKING_REGISTERS + (
            held * 7 // 8 if self.sums_taps else max(held * 4 // 7, held - 52)
        )

    @property
    def resident_blocks(self) -> int:
        """Blocks that the compiler must leave room for on one SM."""
        blocks = _REGISTERS_PER_SM // (self.threads * self.registers)
        return max(2, min(blocks, _MAX_RESIDENT_BLOCKS))
