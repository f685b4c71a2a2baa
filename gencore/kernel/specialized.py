"""The `specialized` kernel: its parts, and how they share its memory."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

from gencore.core.arithmetic import round_up
from gencore.core.errors import UnsupportedError
from gencore.kernel.config import Config
from gencore.kernel.drivers import RowsDriver
from gencore.kernel.epilogue import EpilogueSpec
from gencore.kernel.fragment_driver import FragmentDriver
from gencore.kernel.parts import Part, check_stages, headers_of
from gencore.kernel.target import Target
from gencore.kernel.tiling import Registers, Tiling

_WARPGROUP_THREADS = 128
_USEFUL_STAGES = 16
_LEAD_STEPS = 3
_NARROWEST_ALONE = 96  # Of an instruction with which one warpgroup keeps the tensor cores busy.
_BARRIER_BYTES = 8
Operand = Literal["A", "B"]


@dataclass(frozen=True)
class SpecializedSpec:
    """The context of kernels/specialized.cu.j2.

    Shared memory holds the stages, any kept B or planes, any sums to combine, the staging, the
    planes' sizes and the barriers. Sums from other blocks replace what lies before the staging.
    """

    template: ClassVar[str] = "kernels/specialized.cu.j2"

    label: str
    tiling: Tiling
    scheduler: Part
    walk: Part
    a_loader: Part
    b_loader: Part
    output_map: Part
    epilogue: EpilogueSpec
    driver: FragmentDriver | RowsDriver
    guard: Part | None
    repair: Part | None
    streams: bool
    is_shifted: bool  # Whether A is loaded from before its rows' starts (load/tma_shifted.cuh).
    is_swapped: bool  # Whether `tiling` cuts the transpose of the product that `config` describes.
    paired: Operand | None  # What a cluster of two shares where it can (schedule/pairs.cuh.j2).
    stages: int = 2
    kept_steps: int = 0  # Unless 0, B stays in shared memory, outside the stages, for all steps.

    def fitted(self, stages: int | None, b_period: int, target: Target) -> Self:
        """With `stages`, or as many as fit. The epilogue gets what is left over.

        Unless `b_period` is 0, a block needs the same B again after so many steps.
        """
        keeping = replace(self, kept_steps=b_period)
        spec = keeping if keeping._most_stages(target) >= (stages or 3) else self
        most = spec._most_stages(target)
        spec = replace(spec, stages=stages or max(2, min(most, _USEFUL_STAGES)))
        shape, dtype = self.tiling.threadblock, self.tiling.scheme.a
        if spec.stages <= most and spec.shared_bytes > target.shared_bytes:
            raise UnsupportedError(
                f"cluster={self.tiling.cluster} gathers {self.tiling.gathered_bytes:,} bytes of "
                f"sums in a block, which then needs {spec.shared_bytes:,} bytes of shared memory; "
                f"{target.arch} has {target.shared_bytes:,}. Use a smaller cluster or threadblock."
            )
        check_stages(spec.stages, most, shape, dtype, spec.shared_bytes, target)
        spare_bytes = (target.shared_bytes - spec.shared_bytes) // (4 * self.tiling.consumers)
        driver = self.driver.grown(self.driver.staging_bytes + spare_bytes)
        if isinstance(driver, FragmentDriver):
            driver = driver.holding(self.tiling.holding_registers)
        return replace(spec, driver=driver)

    def _most_stages(self, target: Target) -> int:
        unused_bytes = self.staging_offset_bytes - self._multiplying_bytes
        spare_bytes = target.shared_bytes - self.shared_bytes + unused_bytes
        return self.stages + spare_bytes // (self.stage_stride_bytes + self._stage_barrier_bytes)

    def config(self, split_k: int) -> Config:
        """The configuration that gives this kernel."""
        tiling = self.tiling
        config = Config(
            kernel=tiling.kernel,
            threadblock=tiling.threadblock,
            warp=tiling.warp,
            stages=self.stages,
            cluster=tiling.cluster,
            schedule="pingpong" if tiling.pingpong else "cooperative",
            split_k="stream" if self.streams else split_k,
        )
        return config.transpose() if self.is_swapped else config

    @property
    def name(self) -> str:
        return "_".join([self.label, *self.config(split_k=1).words])

    @property
    def headers(self) -> list[str]:
        own = ["arch/cluster.cuh", "arch/tma.cuh", *["arch/flags.cuh"] * self.streams]
        own += [
            "include/lanes.cuh",
            "include/ring.cuh",
            *self.epilogue.headers,
            *self.tiling.headers,
        ]
        maps = (self.a_loader, self.b_loader, self.output_map)
        return headers_of(own, (self.scheduler, self.walk, *maps, self.driver, self.guard))

    @property
    def exchange(self) -> str | None:
        """The template by which blocks that share a tile's steps add their sums, if any do."""
        if self.tiling.cluster_k > 1:
            return "schedule/cluster_k.cuh"
        return "schedule/stream.cuh" if self.streams else None

    @property
    def threads(self) -> int:
        return (self.tiling.feeders + self.tiling.consumers) * _WARPGROUP_THREADS

    @property
    def cluster_blocks(self) -> int:
        return self.tiling.cluster_blocks

    @property
    def registers(self) -> Registers | None:
        """How the roles divide the register file, if they need to."""
        return self.tiling.registers if self.threads > 2 * _WARPGROUP_THREADS else None

    @property
    def scouts(self) -> bool:
        """Whether a second thread prefetches the first step. Split float32 gains nothing by it."""
        return not self.tiling.planes and self.tiling.scheme.planes == 1

    @property
    def lead_steps(self) -> int:
        """A tile's last steps, which its consumers take in turn if each is quick alone."""
        tiling = self.tiling
        is_quick_alone = not tiling.step_registers and tiling.atom.n >= _NARROWEST_ALONE
        shares_tiles = tiling.tile_warps > 4
        return min(self.stages - 1, _LEAD_STEPS) * (shares_tiles and is_quick_alone)

    @property
    def empty_arrivals(self) -> int:
        """Warps, in the whole cluster, that read a stage."""
        return self.tiling.tile_warps * self.cluster_blocks // self.tiling.cluster_k

    @property
    def stage_bytes(self) -> int:
        """What lands in a stage."""
        return self.tiling.a.size_bytes + (0 if self.kept_steps else self.tiling.b.size_bytes)

    @property
    def stage_stride_bytes(self) -> int:
        """From one stage to the next: every swizzle pattern starts at a multiple of 1024."""
        return round_up(self.stage_bytes, 1024)

    @property
    def kept_stride_bytes(self) -> int:
        """From one step's B to the next, if they are kept."""
        return round_up(self.tiling.b.size_bytes, 1024)

    @property
    def b_offset_bytes(self) -> int:
        """Where the first step's B starts."""
        return (
            self.stages * self.stage_stride_bytes if self.kept_steps else self.tiling.a.size_bytes
        )

    @property
    def planes_offset_bytes(self) -> int:
        """Where the two buffers of planes start."""
        return self.stages * self.stage_stride_bytes + self.kept_steps * self.kept_stride_bytes

    @property
    def combining_offset_bytes(self) -> int:
        """Where warpgroups along K add their sums."""
        planes = self.tiling.planes
        return self.planes_offset_bytes + (2 * planes.size_bytes if planes else 0)

    @property
    def _multiplying_bytes(self) -> int:
        return self.combining_offset_bytes + self.tiling.combining_bytes

    @property
    def staging_offset_bytes(self) -> int:
        """Where the epilogue's memory starts."""
        return max(self._multiplying_bytes, round_up(self.tiling.gathered_bytes, 1024))

    @property
    def sizes_offset_bytes(self) -> int:
        """Where each splitting warp leaves a float for each buffer."""
        return self.staging_offset_bytes + 4 * self.tiling.consumers * self.driver.staging_bytes

    @property
    def barrier_offset_bytes(self) -> int:
        """Where the barriers start."""
        return self.sizes_offset_bytes + (2 * 4 * 4 if self.tiling.planes else 0)

    @property
    def _stage_barrier_bytes(self) -> int:
        return (1 + self.tiling.feeders) * _BARRIER_BYTES

    @property
    def input_barriers_offset_bytes(self) -> int:
        """Where each warp has a barrier for the epilogue's staged input, if there is one."""
        turns_bytes = self.tiling.consumers * _BARRIER_BYTES
        return self.barrier_offset_bytes + self.stages * self._stage_barrier_bytes + turns_bytes

    @property
    def exchange_barriers_offset_bytes(self) -> int:
        """Where a cluster that divides K has its barriers."""
        barriers = 4 * self.tiling.consumers if self.driver.staged_input else 0
        return self.input_barriers_offset_bytes + barriers * _BARRIER_BYTES

    @property
    def shared_bytes(self) -> int:
        barriers = 1 + self.tiling.tile_warps if self.tiling.cluster_k > 1 else 0
        return self.exchange_barriers_offset_bytes + barriers * _BARRIER_BYTES
