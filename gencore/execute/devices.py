"""Which device a caller means. The driver and the emulator are imported only once chosen."""

import functools
import os
import re

from gencore.core.errors import InvalidProblemError
from gencore.runtime.device import Device

VARIABLE = "GENCORE_DEVICE"


def select_device(device: object = None, ordinal: int | None = None) -> Device:
    """The device for `device=`, given the GPU that the arrays are on, if any.

    Without either, it is what GENCORE_DEVICE names, or else the current GPU.
    """
    if hasattr(device, "binder"):
        return device  # type: ignore[return-value]
    origin = VARIABLE if device is None else "device"
    if device is None:
        device = "cuda" if ordinal is not None else os.environ.get(VARIABLE) or "cuda"
    if str(device) == "emulator":
        return _emulator()
    match = re.fullmatch(r"cuda|(?:cuda:)?([0-9]+)", str(device))
    if match is None:
        raise InvalidProblemError(
            f'{origin}={device!r} is not a device. Use "cuda", "cuda:N", a GPU\'s number, '
            'or "emulator" to run on the CPU.'
        )
    from gencore.runtime import driver, gpu

    if match[1] is not None:
        return gpu.gpu(int(match[1]))
    return gpu.gpu(driver.current_ordinal() if ordinal is None else ordinal)


@functools.cache
def _emulator() -> Device:
    from gencore.emulator import Emulator

    return Emulator()
