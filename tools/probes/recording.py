"""What a device makes of every probe, in the form that is stored."""

import hashlib
from pathlib import Path

from gencore.core.errors import DeviceError
from gencore.emulator import Emulator
from gencore.runtime.gpu import Gpu
from probes import copies, tensor_cores, warps
from probes.harness import Bytes

PATH = Path(__file__).parents[2] / "tests" / "emulator" / "h100.json"
PROBES = dict((*warps.probes(), *tensor_cores.probes(), *copies.probes()))


def digest(output: Bytes) -> str:
    """Stands for an output in the recording."""
    return hashlib.sha256(output.tobytes()).hexdigest()[:16]


def encodable(device: Emulator | Gpu) -> dict[str, bool]:
    """Whether the device encodes each of the maps that lie at a limit."""
    verdicts = {}
    for name, tensor_map in copies.limits():
        try:
            verdicts[name] = bool(device.encoder(tensor_map)(2**20))
        except DeviceError:
            verdicts[name] = False
    return verdicts
