"""The kernel that runs an epilogue on its own, or finishes a split product."""

from dataclasses import dataclass
from typing import ClassVar

from gencore.kernel.epilogue import Access, EpilogueSpec


@dataclass(frozen=True)
class PointwiseSpec:
    """The context of kernels/pointwise.cu.j2."""

    template: ClassVar[str] = "kernels/pointwise.cu.j2"
    cluster_blocks: ClassVar[int] = 1
    shared_bytes: ClassVar[int] = 0
    threads: ClassVar[int] = 128

    epilogue: EpilogueSpec
    width: int
    passes: int
    slices: Access | None  # Those of a split product, whose sum is the epilogue's `Sum`.
    sharers: int  # Lanes that add up one vector's slices.

    @property
    def name(self) -> str:
        job = "finish" if self.slices else "pointwise"
        return f"{job}_{self.epilogue.outputs[0].access.dtype.short}"

    @property
    def headers(self) -> list[str]:
        return EpilogueSpec.headers_of(self.epilogue, reduces=bool(self.slices))
