"""The CUDA driver: starting it, and turning its status codes into errors."""

import functools
import os
from typing import Any

from cuda.bindings import driver as cuda

from gencore.core.errors import DeviceError

_WITHOUT_A_GPU = (
    'To run on the CPU instead, pass device="emulator" or set GENCORE_DEVICE=emulator. '
    "To plan without a GPU, pass arch= to gencore.plan."
)
_FORKED = (
    "CUDA cannot be used in a process that was forked after its parent had started CUDA. "
    'Start workers with the "spawn" method, or fork before the first call.'
)
_AFTER_A_FAULT = (
    "A kernel of this process, not necessarily the last or gencore's, has faulted, and CUDA stays "
    "unusable until the process restarts. Find the kernel with compute-sanitizer."
)
_ADVICE = {
    "CUDA_ERROR_NOT_INITIALIZED": _FORKED,
    "CUDA_ERROR_OUT_OF_MEMORY": "Free GPU memory, or divide the problem into several calls.",
    "CUDA_ERROR_INVALID_HANDLE": "Check that the stream exists and is on the arrays' GPU.",
    "CUDA_ERROR_ILLEGAL_ADDRESS": _AFTER_A_FAULT,
    "CUDA_ERROR_ILLEGAL_INSTRUCTION": _AFTER_A_FAULT,
    "CUDA_ERROR_LAUNCH_FAILED": _AFTER_A_FAULT,
    "CUDA_ERROR_MISALIGNED_ADDRESS": _AFTER_A_FAULT,
}


class NoGpuError(DeviceError):
    """This machine has no driver, or the driver shows no GPU."""


def failure(status: int, action: str) -> DeviceError:
    """The error for a status code that the driver returned while trying `action`."""
    name = cuda.CUresult(status).name
    return DeviceError(f"CUDA failed to {action}: {name}. {_ADVICE.get(name, '')}".rstrip())


def check(result: tuple[Any, ...], action: str) -> Any:
    """The value in what a driver call returned, if it succeeded."""
    if result[0]:
        raise failure(result[0], action)
    return result[-1]


def start() -> None:
    """Makes sure that this process can use the driver."""
    if _starting_process() != os.getpid():
        raise DeviceError(_FORKED)


@functools.cache
def _starting_process() -> int:
    try:
        (status,) = cuda.cuInit(0)
    except RuntimeError as error:
        raise NoGpuError(f"There is no NVIDIA driver on this machine. {_WITHOUT_A_GPU}") from error
    if status.name == "CUDA_ERROR_NOT_INITIALIZED":
        raise DeviceError(_FORKED)
    if status:
        raise NoGpuError(f"The NVIDIA driver offers no GPU: {status.name}. {_WITHOUT_A_GPU}")
    return os.getpid()


def gpu_count() -> int:
    """How many GPUs this process can see: 0 without a driver."""
    try:
        start()
    except NoGpuError:
        return 0
    return int(check(cuda.cuDeviceGetCount(), "count the GPUs"))


def current_ordinal() -> int:
    """The GPU that is current on this thread, or else the first."""
    start()
    if not int(cuda.cuCtxGetCurrent()[1] or 0):
        return 0
    return int(check(cuda.cuCtxGetDevice(), "name the current GPU"))


def version() -> tuple[int, int]:
    """The newest CUDA version that the driver supports."""
    start()
    number = check(cuda.cuDriverGetVersion(), "report its version")
    return number // 1000, number % 1000 // 10
