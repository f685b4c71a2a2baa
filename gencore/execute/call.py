"""A program that is ready for every call with one signature."""

import functools
import operator
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gencore.core.dtypes import S8
from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import (
    VECTOR_BYTES,
    Buffer,
    TensorSpec,
    View,
    channels_last,
    contiguous_strides,
)
from gencore.execute.executable import WORKSPACE, Executable
from gencore.execute.operands import Operand, Placement, check_workspace, check_writable
from gencore.kernel.program import Program
from gencore.runtime.arrays.adapter import Matcher
from gencore.runtime.device import Device, Enqueue

_KEPT_BINDINGS = 8192


class Call:
    """Runs on arrays of one native library, in place. Its subclasses serve all other arrays.

    A run gets `arguments` (the function's, then the outputs, then the workspace) and `values`:
    each number among them, and what `Adapter.signature` gives for each array. New arrays follow.
    """

    def __init__(
        self,
        program: Program,
        device: Device,
        operands: Sequence[Operand],
        *,
        numbers: Sequence[int],
        presets: Sequence[complex],
        first_output: int,
        single: bool,
    ) -> None:
        """`numbers` are positions among the arguments. `presets` are the remaining scalars."""
        self._device, self._operands = device, operands
        self._adapter, self._ordinal = operands[0].adapter, operands[0].array.ordinal
        self.address = self._adapter.address
        self._current_stream = self._adapter.stream_reader(self._ordinal)
        self._written = [operand for operand in operands if operand.role != "input"]

        buffers = _buffers(program, operands, first_output)
        self._buffers = list(buffers.values())
        keys: dict[int, Buffer | str] = dict(zip(numbers, program.scalars, strict=False))
        keys.update(buffers)
        self._presets = dict(zip(program.scalars[len(numbers) :], presets, strict=True))
        self._new = _new_arrays(program, self._buffers)
        self._keys = [*(keys[position] for position in sorted(keys)), *self._new]
        self._allocators = [self._adapter.allocator(s, self._ordinal) for s in self._new.values()]

        # Results are picked from the new arrays followed by the arguments.
        places = {buffer: len(self._new) + position for position, buffer in buffers.items()}
        places.update({buffer: index for index, buffer in enumerate(self._new)})
        self._outputs = [view.buffer for view in program.outputs]
        results = [places[buffer] for buffer in self._outputs]
        self._results = operator.itemgetter(*results) if single else _tuple_getter(results)
        self._written_arrays = _tuple_getter([operand.position for operand in self._written])

        for operand in self._written:
            check_writable(operand)
            if operand.role == "workspace":
                check_workspace(operand.array, program.workspace_bytes)
        placed = list(zip(operands, self._buffers, strict=True))
        self._placement = Placement(program, placed, _touched(program))
        self._placement.check({buffer: operand.array.address for operand, buffer in placed})
        self._executable = Executable(program, device)
        self._reference = weakref.ref(self)

    def run(self, arguments: tuple[Any, ...], values: list[Any], stream: object) -> Any:
        """Enqueues the launches, and returns the result or the tuple of results."""
        handle = self._current_stream() if stream is None else stream_handle(stream)
        arrays = arguments
        if self._allocators:
            if stream is None:
                new = self._allocate()
            else:
                with self._adapter.using(handle, self._ordinal):
                    new = self._allocate()
            values += map(self.address, new)
            arrays = (*new, *arguments)
        self._enqueue(values, handle)
        if self._written:
            self._adapter.mark_written(self._written_arrays(arguments))
        return self._results(arrays)

    def matcher(self, arguments: tuple[Any, ...]) -> Matcher | None:
        """Recognises arguments like these, if all are aligned arrays of a library that can."""
        if type(self) is not Call or len(self._operands) != len(arguments):
            return None
        is_aligned = not any(operand.array.address % VECTOR_BYTES for operand in self._operands)
        return self._adapter.matcher(arguments) if is_aligned else None

    def _allocate(self) -> list[Any]:
        try:
            return [*map(operator.call, self._allocators)]
        except self._adapter.memory_errors as error:
            size_bytes = sum(buffer.size_bytes for buffer in self._new if buffer is not WORKSPACE)
            workspace_bytes = self._new[WORKSPACE].shape[0] if WORKSPACE in self._new else 0
            raise self._adapter.out_of_memory(
                f"Out of memory: this call needs {size_bytes:,} bytes for new results and "
                f"{workspace_bytes:,} of workspace. Free memory, or divide the problem into "
                f"several calls. The allocator said: {error}"
            ) from None

    def _enqueue(self, values: Iterable[Any], stream: int) -> None:
        for enqueue in _bound(self._reference, *values):
            enqueue(stream)

    def _bindings(self, values: Sequence[Any]) -> dict[Buffer | str, Any]:
        bindings = dict(zip(self._keys, values, strict=True))
        bindings.update(self._presets)
        self._placement.check(bindings)
        return bindings


@functools.lru_cache(maxsize=_KEPT_BINDINGS)
def _bound(reference: weakref.ref[Call], *values: Any) -> tuple[Enqueue, ...]:
    """Addresses recur, so their checks, tensor maps and `Params` are kept.

    The call is not, as it is far larger and its function may have dropped it.
    """
    call = reference()
    assert call is not None
    return call._executable.bind(call._bindings(values))


def stream_handle(stream: Any) -> int:
    """The driver's handle for a stream of any library."""
    if hasattr(stream, "cuda_stream"):
        handle = stream.cuda_stream
    elif hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:
        handle = getattr(stream, "ptr", stream)
    if type(handle) is not int or not 0 <= handle < 2**64:
        raise InvalidProblemError(
            f"stream={stream!r} is not a stream. Pass a PyTorch or CuPy stream, an object with "
            "__cuda_stream__, or a handle as an integer."
        )
    return handle


def _buffers(program: Program, operands: Sequence[Operand], first_output: int) -> dict[int, Buffer]:
    """The buffer of each operand, by position."""
    inputs, buffers = iter(program.inputs), {}
    for operand in operands:
        if operand.role == "input":
            buffers[operand.position] = next(inputs).buffer
        elif operand.role == "output":
            buffers[operand.position] = program.outputs[operand.position - first_output].buffer
        else:
            buffers[operand.position] = WORKSPACE
    return buffers


def _new_arrays(program: Program, given: Sequence[Buffer]) -> dict[Buffer, TensorSpec]:
    specs = {view.buffer: _dense_spec(view) for view in program.outputs}
    if program.workspace_bytes:
        specs[WORKSPACE] = TensorSpec((program.workspace_bytes,), S8)
    return {buffer: spec for buffer, spec in specs.items() if buffer not in given}


def _dense_spec(view: View) -> TensorSpec:
    """A new array for a dense view. Its axes of size 1 get the strides that libraries expect."""
    shape, strides = view.shape, view.strides
    for order in (range(len(shape)), channels_last(len(shape))):
        usual = contiguous_strides(shape, order)
        if all(n == 1 or a == b for n, a, b in zip(shape, strides, usual, strict=True)):
            return TensorSpec(shape, view.dtype, usual)
        if len(shape) < 3:
            break
    return TensorSpec(shape, view.dtype, (step or 1 for step in strides))


def _touched(program: Program) -> set[Buffer]:
    arguments = (argument for launch in program.launches for argument in launch.arguments)
    touched = {view.buffer for argument in arguments for view in argument.views}
    return touched | {WORKSPACE} if program.workspace_bytes else touched


def _tuple_getter(positions: Sequence[int]) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    """As `itemgetter`, but one position or none gives a tuple too."""
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return operator.itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
