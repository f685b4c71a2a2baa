"""The kernel that runs an epilogue with reductions."""

from dataclasses import dataclass
from typing import ClassVar

from gencore.kernel.epilogue import Access, EpilogueSpec
from gencore.kernel.parts import Part


@dataclass(frozen=True)
class ReduceSpec:
    """The context of kernels/reduce.cu.j2."""

    template: ClassVar[str] = "kernels/reduce.cu.j2"
    cluster_blocks: ClassVar[int] = 1

    epilogue: EpilogueSpec
    afterwards: EpilogueSpec
    reduced: tuple[bool, ...]  # For each axis.
    width: int
    passes: int
    slices: Access | None  # As for `PointwiseSpec`.
    guard: Part | None
    threads: int
    reserved_bytes: int  # Shared memory that keeps a second block off the SM, or 0.

    @property
    def is_sparse(self) -> bool:
        """Whether each block has an SM to itself."""
        return self.reserved_bytes > 0

    @property
    def name(self) -> str:
        return f"reduce_{self.afterwards.outputs[0].access.dtype.short}"

    @property
    def headers(self) -> list[str]:
        guard = self.guard.headers if self.guard else ()
        return EpilogueSpec.headers_of(self.epilogue, self.afterwards) + list(guard)

    @property
    def reduced_axes(self) -> str:
        """`reduced` as a binary literal."""
        return bin(sum(1 << axis for axis, reduced in enumerate(self.reduced) if reduced))

    @property
    def kept(self) -> int:
        """The totals that one vector's elements go to."""
        return 1 if self.reduced[-1] else self.width

    @property
    def shared_bytes(self) -> int:
        widest_bytes = max(total.dtype.size_bytes for total in self.epilogue.totals)
        return max(self.threads * self.kept * widest_bytes, self.reserved_bytes)
