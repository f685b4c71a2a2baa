"""Runs a few lines of CUDA C++ on a device, with bytes in and bytes out."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gencore.codegen import environment
from gencore.core.dtypes import S8
from gencore.core.tensor import Buffer, View
from gencore.emulator import Emulator
from gencore.execute.packing import address_of, packer
from gencore.kernel import params
from gencore.kernel.launch import Launch
from gencore.kernel.tensor_map import TensorMap
from gencore.kernel.wgmma import Atom
from gencore.runtime.gpu import Gpu
from gencore.runtime.memory import Memory

Bytes = NDArray[np.uint8]

IN, OUT = Buffer("in", 0), Buffer("out", 0)
UNWRITTEN = 0xA5
"""Every byte of the output starts as this."""

_HERE = Path(__file__).parent
_SETTINGS = 16
_UNUSED_MAP = TensorMap(View(IN, S8, (1,) * 5, (0,) * 5), (1, 1, 1, 1, 16), 16)
_INCLUDED_ELSEWHERE = ("thread.cuh", "memory.cuh", "rounding.cuh", "wgmma_atom.cuh.j2")
_PRIMITIVES = sorted((_HERE.parents[1] / "templates" / "arch").iterdir())


@dataclass(frozen=True)
class Spec:
    """A kernel whose body defines `probe(params)`."""

    name: str
    body: str
    threads: int = 32
    cluster_blocks: int = 1
    shared_bytes: int = 0
    atoms: tuple[Atom, ...] = ()
    headers: tuple[str, ...] = tuple(
        f"arch/{path.name}" for path in _PRIMITIVES if path.name not in _INCLUDED_ELSEWHERE
    )

    @property
    def template(self) -> Any:
        """Already loaded, as it lies outside templates/."""
        return _template()


@dataclass(frozen=True)
class Probe:
    """One launch. The kernel sees `params.in`, `.out`, `.settings` and `.map`."""

    spec: Spec
    data: bytes
    out_bytes: int
    settings: tuple[int, ...] = ()
    tensor_map: TensorMap = _UNUSED_MAP  # Of IN or of OUT.
    clusters: int = 1
    written: View | None = None  # The part of OUT that `params.out` names, if not all of it.


def kernel_body(name: str) -> str:
    """The text of a file under kernels/."""
    return (_HERE / "kernels" / f"{name}.cuh").read_text()


def noise(label: str, count: int) -> Bytes:
    """Random bytes that no library's version can change."""
    return np.frombuffer(hashlib.shake_128(label.encode()).digest(count), np.uint8)


def run(probe: Probe, device: Emulator | Gpu) -> Bytes:
    """The probe's output."""
    source = np.frombuffer(probe.data.ljust(16, b"\0"), np.uint8).copy()
    result = np.full(probe.out_bytes, UNWRITTEN, np.uint8)
    if isinstance(device, Emulator):
        _launch(probe, device, source.ctypes.data, result.ctypes.data)
        return result
    copies = Memory(device, source.size), Memory(device, result.size)
    copies[0].upload(source.ctypes.data)
    copies[1].upload(result.ctypes.data)
    _launch(probe, device, copies[0].address, copies[1].address)
    copies[1].download(result.ctypes.data)
    return result


def launch_of(probe: Probe) -> Launch:
    """The probe's kernel, with its arguments."""
    settings = (*probe.settings, *[0] * (_SETTINGS - len(probe.settings)))
    written = probe.written or View(OUT, S8, (probe.out_bytes,), (1,))
    stores = probe.tensor_map.view.buffer is OUT
    arguments = (
        params.pointer("in", View(IN, S8, (len(probe.data),), (1,)), "the input"),
        params.pointer("out", written, "the output", written=True),
        params.integer("settings", settings, "the probe's own numbers"),
        params.tensor_map("map", probe.tensor_map, "of the input or the output", written=stores),
    )
    return Launch.of(probe.spec, "sm_90a", probe.clusters * probe.spec.cluster_blocks, arguments)


def _launch(probe: Probe, device: Emulator | Gpu, source: int, result: int) -> None:
    launch = launch_of(probe)
    device.load(launch.kernel, environment.render(launch.kernel))
    bindings: dict[Buffer | str, int] = {IN: source, OUT: result}
    packed = packer(launch, device)(bindings)
    device.binder(launch)(packed, functools.partial(address_of, bindings))(0)


@functools.cache
def _template() -> Any:
    shared = environment._environment()
    code = shared.compile((_HERE / "probe.cu.j2").read_text(), "probe.cu.j2")
    return shared.template_class.from_code(shared, code, shared.globals)
