"""A program that is loaded on a device."""

import functools
from collections.abc import Iterable

from gencore.core.tensor import Buffer
from gencore.execute.packing import Bindings, address_of, packer
from gencore.kernel.launch import Kernel
from gencore.kernel.program import Program
from gencore.runtime.device import Device, Enqueue

WORKSPACE = Buffer("workspace", 0)
"""Stands, in bindings, for the memory that holds a program's intermediates."""


def load_kernels(kernels: Iterable[Kernel], device: Device) -> None:
    """Renders, compiles and loads kernels, side by side."""
    # These two would be a fifth of the time that importing gencore takes.
    from concurrent.futures import ThreadPoolExecutor

    from gencore.codegen import render

    first, *others = dict.fromkeys(kernels)
    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(device.load, kernel, render(kernel)) for kernel in others]
        device.load(first, render(first))
    for load in loads:
        load.result()


class Executable:
    """Creating one compiles the program's kernels. It holds no memory and no state of a run."""

    def __init__(self, program: Program, device: Device) -> None:
        launches = [launch for launch in program.launches if launch.blocks]
        if launches:
            load_kernels((launch.kernel for launch in launches), device)
        self._offsets = program.offsets
        self._steps = [(device.binder(launch), packer(launch, device)) for launch in launches]

    def bind(self, bindings: Bindings) -> tuple[Enqueue, ...]:
        """The launches, in order, for the given inputs, numbers, outputs and `WORKSPACE`."""
        start = bindings.get(WORKSPACE, 0)
        complete = dict(bindings)
        complete.update({buffer: start + offset for buffer, offset in self._offsets.items()})
        locate = functools.partial(address_of, complete)
        return tuple([bind(pack(complete), locate) for bind, pack in self._steps])
