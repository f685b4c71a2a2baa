"""Runs programs on private memory that shows what a kernel should not have touched."""

import ctypes
import functools
import math
import os
from collections.abc import Sequence

import numpy as np
from cuda.bindings import driver as cuda

from gencore.core.arithmetic import round_up
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import VECTOR_BYTES, Buffer, TensorSpec, View
from gencore.execute.executable import WORKSPACE, Executable
from gencore.kernel.program import WORKSPACE_ALIGNMENT_BYTES, Program
from gencore.reference import Array
from gencore.runtime.device import Device, Enqueue
from gencore.runtime.driver import check
from gencore.runtime.gpu import Gpu
from gencore.runtime.memory import Memory

POISON = 0xFF
"""In every byte, it is NaN in each floating-point type, and -1 in each integer type."""

_GUARD_BYTES = 16 * WORKSPACE_ALIGNMENT_BYTES
_REFERENCE_BYTES_PER_ELEMENT = 64  # A reference and its metrics keep several wide copies.


class Guarded:
    """An array on a device. Its gaps, and a band on either side of it, hold poison."""

    def __init__(self, device: Device, view: View, values: Array | None = None) -> None:
        self._view = view
        behind = sum((n - 1) * -s for n, s in zip(view.shape, view.strides, strict=True) if s < 0)
        start = round_up(_GUARD_BYTES + behind * view.dtype.size_bytes, _GUARD_BYTES)
        self._start = start + view.buffer.alignment_bytes % VECTOR_BYTES  # No better than it says.
        self._size_bytes = self._start + view.buffer.size_bytes + _GUARD_BYTES
        self._memory = (
            Memory(device, self._size_bytes)
            if isinstance(device, Gpu)
            else _HostMemory(self._size_bytes)
        )
        self.address = self._memory.address + self._start
        image = np.full(self._size_bytes, POISON, np.uint8)
        if values is not None:
            self._elements(image)[...] = values.conj() if view.conjugate else values
        self._memory.upload(image.ctypes.data)

    def image(self) -> Array:
        """All of its bytes, once the device has finished."""
        image = np.empty(self._size_bytes, np.uint8)
        self._memory.download(image.ctypes.data)
        return image

    def read(self, written: Array | bool = True) -> tuple[Array, int]:
        """The values, 0 outside the mask `written`, and how many other bytes have changed."""
        image = self.image()
        elements = self._elements(image)
        values = elements.conj() if self._view.conjugate else elements.copy("K")
        np.copyto(values, np.zeros((), values.dtype), where=np.logical_not(written))
        poison = np.full(elements.itemsize, POISON, np.uint8).view(elements.dtype).reshape(())
        np.copyto(elements, poison, where=written)
        return values, int(np.count_nonzero(image != POISON))

    def _elements(self, image: Array) -> Array:
        view = self._view
        strides = [step * view.dtype.size_bytes for step in view.strides]
        return np.ndarray(view.shape, view.dtype.numpy, image, self._start, strides)


class Rig:
    """Poisoned outputs and workspace, for programs that all compute the same thing."""

    def __init__(
        self, programs: Sequence[Program], device: Device, numbers: Sequence[complex]
    ) -> None:
        self._device, self._numbers = device, numbers
        self.outputs = [Guarded(device, view) for view in programs[0].outputs]
        scratch = TensorSpec([max(program.workspace_bytes for program in programs)], "int8")
        self._workspace = Guarded(device, View.of("workspace", scratch))

    def bind(self, program: Program, input_sets: Sequence[Sequence[Guarded]]) -> list[Enqueue]:
        """Compiles a program, and gives one run of it for each set of inputs."""
        executable = Executable(program, self._device)
        common: dict[Buffer | str, complex] = {
            WORKSPACE: self._workspace.address,
            **dict(zip(program.scalars, self._numbers, strict=True)),
            **_addresses(program.outputs, self.outputs),
        }
        bindings = (common | _addresses(program.inputs, inputs) for inputs in input_sets)
        return [functools.partial(_enqueue, executable.bind(bound)) for bound in bindings]

    def read(self, written: Sequence[Array]) -> tuple[list[Array], str | None]:
        """The outputs, and a complaint if anything but their `written` elements has changed."""
        read = [output.read(mask) for output, mask in zip(self.outputs, written, strict=True)]
        strays = {"output": sum(count for _, count in read), "workspace": self._workspace.read()[1]}
        complaints = [f"{n:,} bytes were written outside the {of}" for of, n in strays.items() if n]
        return [values for values, _ in read], "; ".join(complaints) or None


def place(program: Program, device: Device, arrays: Sequence[Array]) -> list[Guarded]:
    """A program's inputs on the device."""
    return [Guarded(device, *pair) for pair in zip(program.inputs, arrays, strict=True)]


def require_room(program: Program, device: Device) -> None:
    """Refuses a program that the device, or whose reference the host, has no memory for."""
    views = (*program.inputs, *program.outputs)
    device_bytes = program.workspace_bytes + sum(view.buffer.size_bytes for view in views)
    if isinstance(device, Gpu):
        free_bytes = check(device.call(cuda.cuMemGetInfo)[:2], f"measure the memory of {device}")
        _require(device_bytes, free_bytes, f"The problem is too large for {device}")
    elements = sum(math.prod(v.shape) * (2 if v.dtype.kind == "complex" else 1) for v in views)
    host_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    needed_bytes = device_bytes + elements * _REFERENCE_BYTES_PER_ELEMENT
    _require(needed_bytes, host_bytes, "The problem's reference is too large for this host")


def _require(needed_bytes: int, available_bytes: int, complaint: str) -> None:
    if needed_bytes > available_bytes:
        raise UnsupportedError(
            f"{complaint}: it needs {needed_bytes / 2**30:,.1f} GiB of memory, and there are "
            f"{available_bytes / 2**30:,.1f}. Use smaller sizes."
        )


def _addresses(views: Sequence[View], arrays: Sequence[Guarded]) -> dict[Buffer | str, complex]:
    return {view.buffer: array.address for view, array in zip(views, arrays, strict=True)}


def _enqueue(launches: Sequence[Enqueue], stream: int) -> None:
    for launch in launches:
        launch(stream)


class _HostMemory:
    """The emulator's counterpart of `Memory`."""

    def __init__(self, size_bytes: int) -> None:
        self._size_bytes = size_bytes
        self._storage = np.empty(size_bytes + WORKSPACE_ALIGNMENT_BYTES, np.uint8)
        self.address = round_up(self._storage.ctypes.data, WORKSPACE_ALIGNMENT_BYTES)

    def upload(self, host_address: int) -> None:
        ctypes.memmove(self.address, host_address, self._size_bytes)

    def download(self, host_address: int) -> None:
        ctypes.memmove(host_address, self.address, self._size_bytes)
