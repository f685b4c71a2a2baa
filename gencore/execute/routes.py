"""Calls whose arrays need more than a launch: a stream handshake, or a trip to the GPU and back."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from gencore.core.errors import InvalidProblemError, UnsupportedError
from gencore.core.tensor import VECTOR_BYTES, Buffer
from gencore.execute.call import Call, stream_handle
from gencore.execute.operands import Operand
from gencore.runtime.arrays import Array
from gencore.runtime.device import Device

if TYPE_CHECKING:
    from gencore.runtime.gpu import Gpu


def route(operands: Sequence[Operand], device: Device) -> type[Call]:
    """The kind of call that gets these arrays, which all lie in one place, to a device."""
    first, ordinal = operands[0], getattr(device, "ordinal", None)
    if first.array.ordinal is None and ordinal is not None:
        return _StagedCall
    if first.array.ordinal != ordinal:
        takes = "arrays in host memory" if ordinal is None else "its own arrays or the host's"
        raise InvalidProblemError(
            f"{first.name} is on GPU {first.array.ordinal}, but the device is "
            f"{device.name if ordinal is None else device}, which takes {takes}. "
            "Move the arrays, or leave device= out."
        )
    if first.adapter.is_native and all(operand.adapter is first.adapter for operand in operands):
        return Call
    return _HostCall if ordinal is None else _SharedCall


class _HostCall(Call):
    """Host arrays on the emulator, and what the other routes have in common."""

    def run(self, arguments: tuple[Any, ...], values: list[Any], stream: object) -> Any:
        handle = None if stream is None else stream_handle(stream)
        # An address is good only while its description, which may own a capsule or a copy, lives.
        given = dict(zip(self._keys, values, strict=False))
        arrays = {
            buffer: operand.adapter.describe(arguments[operand.position])
            if operand.adapter.is_native
            else given[buffer]
            for operand, buffer in zip(self._operands, self._buffers, strict=True)
        }
        self._check_streams(arrays, handle)
        new = self._allocate()
        for (buffer, spec), array in zip(self._new.items(), new, strict=True):
            if self._adapter.is_native:
                array = Array.of(spec, self.address(array), self._ordinal, array)
            arrays[buffer] = array
        given.update({buffer: array.address for buffer, array in arrays.items()})
        self._execute(given, arrays, handle)
        for operand in self._written:
            operand.adapter.mark_written((arguments[operand.position],))
        like = arguments[self._operands[0].position]
        adopted = [
            self._adapter.adopt(array, like) if buffer in self._outputs else None
            for buffer, array in zip(self._new, new, strict=True)
        ]
        return self._results((*adopted, *arguments))

    def _check_streams(self, arrays: dict[Buffer, Array], stream: int | None) -> None:
        """The emulator has none."""

    def _execute(
        self, bindings: dict[Buffer | str, Any], arrays: dict[Buffer, Array], stream: int | None
    ) -> None:
        self._enqueue(map(bindings.__getitem__, self._keys), stream or 0)


class _WaitingCall(_HostCall):
    """A call on a GPU for whose end the host waits, on this thread or another."""

    @property
    def _gpu(self) -> "Gpu":
        return cast("Gpu", self._device)

    def _check_streams(self, arrays: dict[Buffer, Array], stream: int | None) -> None:
        from gencore.runtime.streams import is_capturing

        used = {self._current_stream(), *(array.stream for array in arrays.values())}
        used.update(() if stream is None else (stream,))
        if any(is_capturing(self._gpu, each) for each in used):
            raise UnsupportedError(
                "This call cannot be captured in a CUDA graph, as the host must see it finish. "
                "Pass only PyTorch's or only CuPy's GPU arrays, or call it outside the capture."
            )


class _SharedCall(_WaitingCall):
    """GPU arrays of several libraries, or of one that gencore knows only by a protocol."""

    def _execute(
        self, bindings: dict[Buffer | str, Any], arrays: dict[Buffer, Array], stream: int | None
    ) -> None:
        from gencore.runtime.streams import Event

        gpu, current = self._gpu, self._current_stream()
        handle = current if stream is None else stream
        others = {current, *(arrays[buffer].stream for buffer in self._buffers)} - {handle}
        for other in others:
            Event(gpu, other).precede(handle)
        super()._execute(bindings, arrays, handle)
        done = Event(gpu, handle)
        for other in others:
            done.precede(other)
        if stream is None and not all(operand.adapter.names_stream for operand in self._written):
            done.wait()  # DLPack has no way to tell a producer that its array is being written.
        else:
            done.hold([arrays[buffer] for buffer in self._buffers])


class _StagedCall(_WaitingCall):
    """Host arrays on a GPU. Their copies keep the strides and the alignment."""

    def _execute(
        self, bindings: dict[Buffer | str, Any], arrays: dict[Buffer, Array], stream: int | None
    ) -> None:
        import numpy as np

        from gencore.runtime.memory import Memory

        self._placement.check(bindings)  # Their copies never overlap.
        copies = {}
        for buffer, array in arrays.items():
            start = array.address + array.extent.start
            padding = start % VECTOR_BYTES
            size_bytes = padding + len(array.extent)
            copy = copies[buffer] = Memory(self._gpu, size_bytes, stream or 0)
            bindings[buffer] = copy.address + padding - array.extent.start
            if buffer not in self._new:  # An output too, as a call may leave a triangle alone.
                copy.upload(start, padding)
        super()._execute(bindings, arrays, stream)
        for buffer in self._outputs:
            array, copy = arrays[buffer], copies[buffer]
            if array.extent == range(array.size_bytes):
                copy.download(array.address, array.address % VECTOR_BYTES)
            else:  # The bytes between its elements belong to others.
                landed = np.empty(copy.size_bytes, np.uint8)
                copy.download(landed.ctypes.data)
                first = landed.ctypes.data + bindings[buffer] - copy.address
                array.as_numpy(array.address)[...] = array.as_numpy(first)
