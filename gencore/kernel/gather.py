"""The kernel that rearranges a tensor for the `halo` kernel."""

from dataclasses import dataclass
from typing import ClassVar

from gencore.core.dtypes import DType
from gencore.core.tensor import VECTOR_BYTES
from gencore.kernel.parts import Part


@dataclass(frozen=True)
class GatherSpec:
    """The context of kernels/gather.cu.j2."""

    template: ClassVar[str] = "kernels/gather.cu.j2"
    headers: ClassVar[tuple[str, ...]] = ("include/access.cuh",)
    threads: ClassVar[int] = 256
    cluster_blocks: ClassVar[int] = 1
    shared_bytes: ClassVar[int] = 0

    dtype: DType
    rank: int
    output_map: Part

    @property
    def name(self) -> str:
        return f"gather_{self.dtype.short}"

    @property
    def width(self) -> int:
        """Columns that a thread takes."""
        return VECTOR_BYTES // self.dtype.size_bytes
