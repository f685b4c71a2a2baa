"""A kernel, and one launch of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol, Self

from gencore.core.arithmetic import ceil_div
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import Buffer
from gencore.kernel.config import Config
from gencore.kernel.params import MAX_INDEX, Argument, Field
from gencore.kernel.target import Target

_SM_THREADS = 2048


class KernelSpec(Protocol):
    """A frozen description of a kernel's source: all that its template reads, and no sizes."""

    @property
    def name(self) -> str:
        """The entry point: a C identifier that holds none of the user's text."""

    @property
    def template(self) -> str:
        """The path under templates/."""

    @property
    def headers(self) -> Iterable[str]:
        """The files of arch/ and include/ that it needs beyond those that every kernel gets."""

    @property
    def threads(self) -> int:
        """Threads in a block."""

    @property
    def cluster_blocks(self) -> int:
        """Blocks in a cluster: consecutive ones of the one-dimensional grid."""

    @property
    def shared_bytes(self) -> int:
        """Dynamic shared memory of a block."""


@dataclass(frozen=True)
class Kernel:
    """Equal kernels have equal source.

    Each one calls `wait_for_earlier_kernels()` before it touches global memory, so from sm_90 on
    it may be launched as a programmatic dependent of whatever precedes it in the stream.
    """

    spec: KernelSpec
    fields: tuple[Field, ...]
    arch: str


@dataclass(frozen=True)
class Launch:
    """A kernel with its grid and arguments."""

    kernel: Kernel
    blocks: int
    arguments: tuple[Argument, ...]
    config: Config | None = None  # Every choice behind a matrix kernel.
    reserved_bytes: int = 0  # Shared memory that a block is to have, whether it uses it or not.

    @classmethod
    def of(
        cls,
        spec: KernelSpec,
        arch: str,
        blocks: int,
        arguments: Iterable[Argument],
        config: Config | None = None,
    ) -> Self:
        """Orders the arguments by alignment, so that `Params` has no holes."""
        if blocks > MAX_INDEX:
            raise UnsupportedError(
                f"The problem is too large: it takes {blocks:,} threadblocks, and the limit is "
                f"{MAX_INDEX:,}. Divide it into several calls."
            )
        ordered = tuple(sorted(arguments, key=lambda a: -a.field.ctype.alignment_bytes))
        return cls(Kernel(spec, tuple(a.field for a in ordered), arch), blocks, ordered, config)

    def spread(self, target: Target) -> Self:
        """With so much shared memory that no SM can hold more than its share of the blocks.

        A dependent launch starts early, and would crowd onto the few SMs that are idle by then.
        """
        share = ceil_div(self.blocks, target.sm_count)
        if target.capability < 90 or share * self.kernel.spec.threads >= _SM_THREADS:
            return self
        return replace(self, reserved_bytes=target.block_bytes(share + 1) + 256)

    @property
    def shared_bytes(self) -> int:
        """Dynamic shared memory of a block."""
        return max(self.kernel.spec.shared_bytes, self.reserved_bytes)

    def buffers(self, *, written: bool) -> list[Buffer]:
        """The buffers that the launch writes, or those that it only reads through an argument."""
        chosen = (argument for argument in self.arguments if argument.written == written)
        return list(dict.fromkeys(view.buffer for argument in chosen for view in argument.views))
