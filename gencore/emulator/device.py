"""The emulator as a `Device`."""

import math
from collections.abc import Callable
from ctypes import c_void_p
from dataclasses import replace
from typing import Literal, get_args

from gencore.core.errors import DeviceError, InvalidProblemError
from gencore.core.tensor import View
from gencore.emulator import compiler, machine, tensor_maps
from gencore.kernel.launch import Kernel, Launch
from gencore.kernel.target import target_of
from gencore.kernel.tensor_map import TensorMap
from gencore.runtime.device import Binder, Enqueue

Completion = Literal["late", "early", "random"]

_MAX_THREADS = 1024
_MAX_CLUSTER_BLOCKS = 8
_MAX_SM_COUNT = 256


class Emulator:
    """Runs kernels on the CPU, on arrays in host memory, and raises `DeviceError` at a fault.

    `arch` and `sm_count` make the target. `seed` orders the threads, and `completion` says when
    asynchronous operations finish. A kernel that makes no progress for `patience_s` is stopped.
    """

    name = "emulator"

    def __init__(
        self,
        arch: str = "sm_90a",
        *,
        sm_count: int = 3,
        seed: int = 0,
        completion: Completion = "late",
        patience_s: float = 60,
    ) -> None:
        if completion not in get_args(Completion):
            raise InvalidProblemError(
                f'completion is {completion!r}. Use "late", "early" or "random".'
            )
        if not (isinstance(sm_count, int) and 1 <= sm_count <= _MAX_SM_COUNT):
            raise InvalidProblemError(f"sm_count is {sm_count!r}. Use 1 to {_MAX_SM_COUNT}.")
        if not isinstance(seed, int):
            raise InvalidProblemError(f"seed is {seed!r}. Use an integer.")
        if not (isinstance(patience_s, int | float) and 0 < patience_s < math.inf):
            raise InvalidProblemError(f"patience_s is {patience_s!r}. Use a positive number.")
        self.target = replace(target_of(arch), sm_count=sm_count)
        self.seed, self.completion, self.patience_s = seed, completion, patience_s
        self._entries: dict[Kernel, c_void_p] = {}

    def __repr__(self) -> str:
        return (
            f"Emulator({self.target.arch!r}, sm_count={self.target.sm_count}, seed={self.seed}, "
            f"completion={self.completion!r})"
        )

    def load(self, kernel: Kernel, source: str) -> None:
        """Compiles and loads a kernel."""
        self._entries[kernel] = compiler.kernel_entry(kernel.spec.name, source)

    def encoder(self, tensor_map: TensorMap) -> Callable[[int], bytes]:
        """Gives the encoded map for an address."""
        return tensor_maps.encoder(tensor_map)

    def binder(self, launch: Launch) -> Binder:
        """Gives, for the bytes of `Params`, the function that runs the launch."""
        self._check(launch)
        entry, spec = self._entries[launch.kernel], launch.kernel.spec

        def bind(params: bytes, address_of: Callable[[View], int]) -> Enqueue:
            regions = [
                machine.region(
                    argument.field.name, view, address_of(view), written=argument.written
                )
                for argument in launch.arguments
                for view in argument.views
                if all(view.shape)
            ]

            def enqueue(_stream: int) -> None:
                job = machine.Job(
                    entry=entry,
                    params=params,
                    blocks=launch.blocks,
                    threads=spec.threads,
                    cluster_blocks=spec.cluster_blocks,
                    shared_bytes=spec.shared_bytes,
                    sm_count=self.target.sm_count,
                    seed=self.seed,
                    completion=get_args(Completion).index(self.completion),
                )
                if fault := machine.run(job, regions, self.patience_s):
                    raise DeviceError(f"{spec.name} failed on {self}. {fault}")

            return enqueue

        return bind

    def _check(self, launch: Launch) -> None:
        """Refuses what the driver would not launch."""
        spec, target = launch.kernel.spec, self.target
        largest_cluster = _MAX_CLUSTER_BLOCKS if target.capability >= 90 else 1
        for what, value, least, most in (
            ("threads in a block", spec.threads, 1, _MAX_THREADS),
            ("blocks in a cluster", spec.cluster_blocks, 1, largest_cluster),
            ("bytes of shared memory", spec.shared_bytes, 0, target.shared_bytes),
        ):
            if not least <= value <= most:
                raise DeviceError(
                    f"{spec.name} has {value:,} {what}; {target.arch} allows {least} to {most:,}."
                )
        if launch.blocks < 1 or launch.blocks % spec.cluster_blocks:
            raise DeviceError(
                f"{spec.name} has {launch.blocks:,} blocks, and needs a positive multiple of its "
                f"cluster's {spec.cluster_blocks}."
            )
