"""The kernel that rewrites operands for the `specialized` kernel."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from gencore.core.dtypes import BF16, F16, DType
from gencore.core.tensor import VECTOR_BYTES

Encoding = Literal["copy", "split", "scaled"]
"""How a real number is stored: see templates/pack/."""

PLANES: dict[Encoding, int] = {"copy": 1, "split": 3, "scaled": 2}


def packed_dtype(source: DType, encoding: Encoding) -> DType:
    """The type of the numbers that an encoding stores."""
    return {"copy": source.real, "split": BF16, "scaled": F16}[encoding]


def pack_width(source: DType, encoding: Encoding) -> int:
    """Source elements that fill one vector of a packed plane."""
    numbers = VECTOR_BYTES // packed_dtype(source, encoding).size_bytes
    return numbers * source.real.size_bytes // source.size_bytes


@dataclass(frozen=True)
class PackJob:
    """How one tensor is read and rewritten."""

    operand: int  # Which of the operation's two arrays it is, for the findings.
    lines: int  # More than one are read in vectors across the lines.
    lanes_across: int
    reads_vectors_along: bool
    realigns: bool  # Whether what is read together is adjacent, but no aligned vector.
    conjugate: bool
    expand: bool
    measures: bool  # Whether a block takes a whole line, and finds its largest magnitude first.


@dataclass(frozen=True)
class PackSpec:
    """The context of kernels/pack.cu.j2."""

    template: ClassVar[str] = "kernels/pack.cu.j2"
    threads: ClassVar[int] = 256
    cluster_blocks: ClassVar[int] = 1

    source: DType
    encoding: Encoding
    axes: int
    jobs: tuple[PackJob, ...]

    @property
    def name(self) -> str:
        return f"pack_{self.source.short}_{self.encoding}"

    @property
    def headers(self) -> list[str]:
        needs = {
            "include/unaligned.cuh": True,
            "include/findings.cuh": self.reports,
            "arch/pairs.cuh": self.encoding == "split",
            "include/splitter.cuh": self.encoding == "split",
            "include/functions.cuh": self.encoding == "scaled",
            "include/total.cuh": self.encoding == "scaled",
        }
        return [header for header, needed in needs.items() if needed]

    @property
    def shared_bytes(self) -> int:
        return 4 * self.threads * any(job.measures for job in self.jobs)

    @property
    def reports(self) -> bool:
        """Whether the encoding can fail, so that each block stores its findings."""
        return self.encoding != "copy"

    @property
    def packed(self) -> DType:
        """The type that it stores."""
        return packed_dtype(self.source, self.encoding)

    @property
    def width(self) -> int:
        """Elements of a line that a thread takes."""
        return pack_width(self.source, self.encoding)
