"""The `specialized` kernel: its shapes, their legality, and its budget of registers and memory."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, NoReturn, Self

from gencore.core.arithmetic import ceil_div, round_up
from gencore.core.errors import UnsupportedError
from gencore.kernel.config import Config, KernelName
from gencore.kernel.drivers import Fragments, RowsDriver
from gencore.kernel.epilogue import EpilogueSpec
from gencore.kernel.fragment_driver import FragmentDriver
from gencore.kernel.parts import Part, check_stages, headers_of
from gencore.kernel.target import Target
from gencore.kernel.tensor_map import MAX_BOX
from gencore.kernel.wgmma import ATOM_K_BYTES, ATOM_M, SWIZZLE_ROWS, Atom, OperandTile, Scheme

WARPGROUP_THREADS = 128
_USEFUL_STAGES = 16
_MAX_CLUSTER_BLOCKS = 8
_MAX_N_OF_THREE = 192  # An instruction must fit the 128 registers that 512 threads start with.
_BARRIER_BYTES = 8


class Registers(NamedTuple):
    """What a thread of each role may use once `setmaxnreg` has run."""

    producer: int
    consumer: int
    splitter: int = 0


WGMMA_HEADERS = ("arch/wgmma.cuh", "arch/wgmma_atom.cuh.j2", "include/descriptor.cuh")
_WORKING_REGISTERS = 40  # What a consumer needs beside its accumulators.


@dataclass(frozen=True)
class Tiling:
    """A legal way to cut a product among blocks and warpgroups. Others cannot be constructed."""

    kernel: ClassVar[KernelName] = "specialized"
    mma_template: ClassVar[str] = "mma/wgmma.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = WGMMA_HEADERS
    feeders: ClassVar[int] = 1  # Warpgroups that fill the stages.
    registers_by_consumers: ClassVar[dict[int, Registers]] = {
        1: Registers(255, 255),  # The most that a thread can have.
        2: Registers(40, 232),
        3: Registers(32, 160),
    }

    scheme: Scheme
    a_is_k_major: bool
    b_is_k_major: bool
    threadblock: tuple[int, ...]
    warp: tuple[int, ...]
    cluster: tuple[int, ...]
    pingpong: bool

    def __post_init__(self) -> None:
        (m, n, k), (warp_m, warp_n, warp_k) = self.threadblock, self.warp
        atom_k = ATOM_K_BYTES // self.scheme.a.size_bytes
        if warp_m % ATOM_M or warp_n % 16 or k not in self._step_depths(warp_k) or k % atom_k:
            self._refuse(
                f"warp must be (a multiple of {ATOM_M}, a multiple of 16, the "
                f"threadblock's k), and k a multiple of {atom_k}"
            )
        if max(self.boxed_sides) > MAX_BOX:
            self._refuse(f"no side of a threadblock may exceed {MAX_BOX}")
        if self.pingpong and self.warp != self.threadblock:
            self._refuse(
                'in "pingpong" a warpgroup owns a whole tile, so warp must equal threadblock'
            )
        if m % warp_m or n % warp_n or self.consumers not in self.registers_by_consumers:
            *fewer, most = map(str, self.registers_by_consumers)
            self._refuse(
                f"warp must divide threadblock into {', '.join(fewer)} or {most} warpgroups"
            )
        room = self.registers.consumer - _WORKING_REGISTERS
        if self.accumulator_registers > room:
            self._refuse(
                f"it needs {self.accumulator_registers} accumulator registers a thread, "
                f"and {room} are free. Use a smaller warp shape"
            )
        if self.consumers == 3 and self.atom.n > _MAX_N_OF_THREE:
            self._refuse(f"with three warpgroups, warp's n is at most {_MAX_N_OF_THREE}")
        if self.cluster_blocks > _MAX_CLUSTER_BLOCKS:
            self._refuse(f"a cluster holds at most {_MAX_CLUSTER_BLOCKS} blocks")
        if 1 < self.cluster_k < self.cluster_blocks:
            self._refuse("a cluster that divides k must be (1, 1, k)")
        for name, tile in (("A", self.a), ("B", self.b)):
            if tile.lines % (tile.sharers * SWIZZLE_ROWS):
                self._refuse(
                    f"{tile.sharers} blocks cannot share the {tile.lines} lines of {name} in "
                    f"multiples of {SWIZZLE_ROWS}. Use a smaller cluster"
                )

    def _refuse(self, reason: str) -> NoReturn:
        raise UnsupportedError(
            f"The {self.kernel} kernel cannot have threadblock={self.threadblock}, "
            f"warp={self.warp}, cluster={self.cluster} for {self.scheme.a}: {reason}."
        )

    def _step_depths(self, warp_k: int) -> tuple[int, ...]:
        """What the threadblock's k may be."""
        return (warp_k,)

    @property
    def warps_k(self) -> int:
        """Warpgroups that divide a step along K, and then add their sums (mma/combine.cuh)."""
        return self.threadblock[2] // self.warp[2]

    @property
    def combining_bytes(self) -> int:
        """Shared memory in which they do."""
        return self.warps_k * self.sums_bytes if self.warps_k > 1 else 0

    @property
    def boxed_sides(self) -> tuple[int, ...]:
        """The threadblock's sides that one TMA box may have to span."""
        return self.threadblock

    @property
    def a_lines(self) -> tuple[int, ...]:
        """For each plane of B in a step that is not promoted, the line of A that it starts with."""
        return (0,)

    @cached_property
    def consumers(self) -> int:
        """Warpgroups that multiply."""
        return 2 if self.pingpong else math.prod(self.threadblock) // math.prod(self.warp)

    @cached_property
    def cluster_blocks(self) -> int:
        """Blocks in a cluster."""
        return math.prod(self.cluster)

    @cached_property
    def cluster_k(self) -> int:
        """Those that divide a tile's steps, and then add their sums (schedule/cluster_k.cuh)."""
        return math.prod(self.cluster[2:])

    @property
    def tile_warps(self) -> int:
        """A block's warps that work on one tile."""
        return 4 * (1 if self.pingpong else self.consumers)

    @property
    def gathered_bytes(self) -> int:
        """Shared memory in which a block receives the others' sums."""
        warps, blocks = self.tile_warps, self.cluster_k
        return ceil_div(warps, blocks) * (blocks - 1) * self.sums_bytes // warps

    @cached_property
    def a(self) -> OperandTile:
        """A in a stage. Blocks along N share it."""
        (m, _, k), scheme = self.threadblock, self.scheme
        return OperandTile(
            scheme.a, m, self.warp[0], k, self.a_is_k_major, scheme.planes, self.cluster[1]
        )

    @cached_property
    def b(self) -> OperandTile:
        """B in a stage. Blocks along M share it."""
        (_, n, k), scheme = self.threadblock, self.scheme
        return OperandTile(
            scheme.b, n, self.atom.n, k, self.b_is_k_major, scheme.planes, self.cluster[0]
        )

    @cached_property
    def planes(self) -> OperandTile | None:
        """B as the kernel splits it, if it does (mma/planes.cuh.j2)."""
        return None

    @cached_property
    def atom(self) -> Atom:
        """The instruction. Promoted sums take a wide tile in halves, to spare registers."""
        n = self.warp[1]
        halved = self.scheme.promoted and n > 192 and n % 32 == 0
        return Atom(self.scheme, n // 2 if halved else n, self.a_is_k_major, self.b_is_k_major)

    @cached_property
    def fragments(self) -> Fragments:
        """The sums that a warp stores."""
        count = self.warp[1] // (8 * self.warps_k)
        return Fragments(self.scheme.accumulator, self.warp[0] // ATOM_M, ATOM_M, count)

    @cached_property
    def sums_bytes(self) -> int:
        """The accumulators of one tile."""
        return self.threadblock[0] * self.threadblock[1] * self.scheme.accumulator.size_bytes

    @property
    def registers(self) -> Registers:
        """How the roles divide the register file."""
        return self.registers_by_consumers[self.consumers]

    @property
    def step_registers(self) -> int:
        """What a consumer needs beside its sums while it multiplies, and not in the epilogue."""
        return self.atom.registers if self.scheme.promoted else 0

    @property
    def accumulator_registers(self) -> int:
        """A thread's registers that hold sums and operands."""
        return self.warps_k * self.fragments.registers + self.step_registers

    @property
    def spare_registers(self) -> int:
        """A consumer's other registers."""
        return self.registers.consumer - self.accumulator_registers

    def stages_beside(self, element_bytes: int, target: Target) -> int:
        """The stages that fit if the epilogue stages whole tiles of such elements."""
        tiles = 4 * self.consumers // self.tile_warps
        tiles_bytes = tiles * math.prod(self.threadblock[:2]) * element_bytes
        planes_bytes = 2 * self.planes.size_bytes if self.planes else 0
        room_bytes = target.shared_bytes - tiles_bytes - 1024  # Barriers.
        if room_bytes < self.gathered_bytes:
            return 0
        room_bytes -= planes_bytes + self.combining_bytes
        return room_bytes // round_up(self.a.size_bytes + self.b.size_bytes, 1024)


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
        return replace(spec, driver=self.driver.grown(self.driver.staging_bytes + spare_bytes))

    def _most_stages(self, target: Target) -> int:
        unused_bytes = self.staging_offset_bytes - self._multiplying_bytes
        spare_bytes = target.shared_bytes - self.shared_bytes + unused_bytes
        return self.stages + spare_bytes // (self.stage_stride_bytes + self._stage_barrier_bytes)

    def config(self, split_k: int) -> Config:
        """The configuration that gives this kernel."""
        tiling = self.tiling
        return Config(
            kernel=tiling.kernel,
            threadblock=tiling.threadblock,
            warp=tiling.warp,
            stages=self.stages,
            cluster=tiling.cluster,
            schedule="pingpong" if tiling.pingpong else "cooperative",
            split_k="stream" if self.streams else split_k,
        )

    @property
    def name(self) -> str:
        return "_".join([self.label, *self.config(split_k=1).words])

    @property
    def headers(self) -> list[str]:
        own = ["arch/cluster.cuh", "arch/tma.cuh", *["arch/flags.cuh"] * self.streams]
        own += ["include/ring.cuh", *self.epilogue.headers, *self.tiling.headers]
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
        return (self.tiling.feeders + self.tiling.consumers) * WARPGROUP_THREADS

    @property
    def cluster_blocks(self) -> int:
        return self.tiling.cluster_blocks

    @property
    def registers(self) -> Registers | None:
        """How the roles divide the register file, if they need to."""
        return self.tiling.registers if self.threads > 2 * WARPGROUP_THREADS else None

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
