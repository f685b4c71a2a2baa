"""The shapes of the `specialized` kernel, their legality, and their budget of registers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, NoReturn

from gencore.core.arithmetic import ceil_div, round_up
from gencore.core.errors import UnsupportedError
from gencore.kernel.config import KernelName
from gencore.kernel.drivers import Fragments
from gencore.kernel.target import Target
from gencore.kernel.tensor_map import MAX_BOX
from gencore.kernel.wgmma import ATOM_K_BYTES, ATOM_M, SWIZZLE_ROWS, Atom, OperandTile, Scheme

_MAX_CLUSTER_BLOCKS = 8
_MAX_N_OF_THREE = 192  # An instruction must fit the 128 registers that 512 threads start with.


class Registers(NamedTuple):
    """What a thread of each role may use once `setmaxnreg` has run."""

    producer: int
    consumer: int
    splitter: int = 0


WGMMA_HEADERS = ("arch/wgmma.cuh", "arch/wgmma_atom.cuh.j2", "include/descriptor.cuh")
_WORKING_REGISTERS = 40  # What a consumer needs beside its accumulators.
_FEWEST_HOLDING_REGISTERS = 32  # A kernel with fewer to spare would spill.


@dataclass(frozen=True)
class Tiling:
    """A legal way to cut a product among blocks and warpgroups. Others cannot be constructed."""

    kernel: ClassVar[KernelName] = "specialized"
    mma_template: ClassVar[str] = "mma/wgmma.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = WGMMA_HEADERS
    feeders: ClassVar[int] = 1  # Warpgroups that fill the stages.
    tapers: ClassVar[bool] = False  # Whether it is a TaperedTiling,
    parts_squares: ClassVar[bool] = False  # and whether a StripTiling.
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

    @property
    def atoms(self) -> list[Atom]:
        """Every instruction that it uses."""
        return [self.atom]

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
    def handed_bytes(self) -> int:
        """Room for the sums that a block hands to another in stream-K."""
        return self.sums_bytes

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

    @property
    def holding_registers(self) -> int:
        """Those that may keep a tile's results, if storing them would hold up the next tile."""
        is_held_up = not self.pingpong and self.cluster_k == 1
        free = self.spare_registers - _WORKING_REGISTERS
        return free if is_held_up and free >= _FEWEST_HOLDING_REGISTERS else 0

    @property
    def scheduling_lanes(self) -> int:
        """A consumer's lanes that each hold a tile to come, if they have registers for it."""
        return 32 if self.spare_registers >= 64 else 1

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
