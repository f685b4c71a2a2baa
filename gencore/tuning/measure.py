"""Times programs on private memory."""

import functools
from collections.abc import Sequence

from cuda.bindings import driver as cuda

from gencore.kernel.program import Program
from gencore.reference import Array
from gencore.runtime.device import Device, Enqueue
from gencore.runtime.driver import check
from gencore.runtime.gpu import Gpu
from gencore.tuning import timing
from gencore.tuning.rig import Rig, place


class Stopwatch:
    """Holds enough copies of one set of inputs that none is still in L2 when its turn comes."""

    def __init__(
        self,
        gpu: Gpu,
        program: Program,
        arrays: Sequence[Array],
        numbers: Sequence[complex],
        max_sets: int,
    ) -> None:
        self._gpu, self._numbers = gpu, numbers
        input_bytes = sum(view.buffer.size_bytes for view in program.inputs)
        count = min(gpu.call(timing.input_set_count, input_bytes), max_sets)
        self._sets = [place(program, gpu, arrays) for _ in range(count)]

    def time(self, programs: Sequence[Program], seconds: float) -> list[float]:
        """The microseconds that each program takes, after about `seconds` of running it."""
        gpu, stream = self._gpu, _stream(self._gpu)
        rig = Rig(programs, gpu, self._numbers)
        runs = [rig.bind(program, self._sets) for program in programs]
        for run in runs:
            run[0](0)
        check(gpu.call(cuda.cuStreamSynchronize, 0), f"finish work on {gpu}")
        contenders = [functools.partial(_enqueue, run, stream) for run in runs]
        return gpu.call(timing.time_calls, contenders, len(self._sets), stream, seconds)


def stopwatch_for(
    device: Device,
    program: Program,
    arrays: Sequence[Array],
    numbers: Sequence[complex],
    max_sets: int,
) -> Stopwatch | None:
    """None for the emulator, whose speed says nothing."""
    return (
        Stopwatch(device, program, arrays, numbers, max_sets) if isinstance(device, Gpu) else None
    )


def _enqueue(runs: Sequence[Enqueue], stream: int, index: int) -> None:
    runs[index](stream)


@functools.cache
def _stream(gpu: Gpu) -> int:
    flags = cuda.CUstream_flags.CU_STREAM_NON_BLOCKING
    return int(check(gpu.call(cuda.cuStreamCreate, flags), f"create a stream on {gpu}"))
