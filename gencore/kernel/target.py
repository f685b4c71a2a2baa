"""The GPUs that kernels are generated for."""

from dataclasses import dataclass

from gencore.core.errors import UnsupportedError

_RESERVED_BYTES = 1024  # Shared memory that the GPU keeps for each block.

# A cluster lies within one GPC. These sizes give cuOccupancyMaxActiveClusters's answers on an H100,
# whose other 8 SMs take only clusters of one or two.
_H100_GPC_SMS = (18, 18, 16, 16, 16, 16, 16, 8)


@dataclass(frozen=True)
class Target:
    """What a lowering needs to know about a GPU."""

    arch: str
    sm_count: int
    shared_bytes: int  # The most that one threadblock can have.

    @property
    def capability(self) -> int:
        """The compute capability, times ten."""
        return int(self.arch.removeprefix("sm_").removesuffix("a"))

    @property
    def has_wgmma(self) -> bool:
        """Whether the `specialized` kernel runs here."""
        return self.arch == "sm_90a"

    def block_bytes(self, blocks: int) -> int:
        """The most shared memory that each can have when an SM holds so many blocks."""
        return ((self.shared_bytes + _RESERVED_BYTES) // blocks - _RESERVED_BYTES) // 128 * 128

    def clusters(self, blocks: int) -> int:
        """About how many clusters of so many blocks, one to an SM, run at once."""
        if blocks <= 2:
            return max(1, self.sm_count // blocks)
        return max(1, sum(sms // blocks for sms in _H100_GPC_SMS) * self.sm_count // 132)


# Each architecture's SM count is that of a common card: it stands in when no GPU is at hand.
TARGETS = {
    target.arch: target
    for target in (
        Target("sm_80", 108, 166_912),
        Target("sm_86", 84, 101_376),
        Target("sm_89", 128, 101_376),
        Target("sm_90", 132, 232_448),
        Target("sm_90a", 132, 232_448),
        Target("sm_100", 148, 232_448),
        Target("sm_120", 170, 101_376),
    )
}


def target_of(arch: str) -> Target:
    """The typical GPU of an architecture."""
    if arch not in TARGETS:
        raise UnsupportedError(
            f"Architecture {arch!r} is unknown. Use one of {', '.join(TARGETS)}."
        )
    return TARGETS[arch]
