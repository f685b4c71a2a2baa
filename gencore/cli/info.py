"""`gencore info`."""

import platform
from collections.abc import Callable
from pathlib import Path

from gencore.catalogue import read_instances
from gencore.cli.terminal import counted, say
from gencore.core.errors import Error
from gencore.runtime import cache, driver, nvrtc
from gencore.runtime.gpu import gpu
from gencore.tuning import store


def info() -> None:
    """Show the GPUs, the driver, the compiler and where files are kept."""
    _show("Python", platform.python_version)
    _show("NVRTC", lambda: "{}.{}".format(*nvrtc.version()))
    _show("Driver", lambda: "for CUDA {}.{}".format(*driver.version()))
    _show("GPUs", lambda: "; ".join(map(_describe_gpu, range(driver.gpu_count()))) or "none")
    _show("Catalogue", lambda: counted(len(read_instances()), "instance"))
    _show("Cache", lambda: _describe_folder(cache.directory()))
    _show("Tuning", lambda: _describe_folder(store.directory()))


def _show(label: str, describe: Callable[[], str]) -> None:
    """What is missing is information too."""
    try:
        text = describe()
    except (Error, OSError) as error:
        text = str(error)
    say(f"{label:<10} {text}")


def _describe_gpu(ordinal: int) -> str:
    device = gpu(ordinal)
    return f"cuda:{ordinal} {device.name}, {device.target.arch}, {device.target.sm_count} SMs"


def _describe_folder(folder: Path) -> str:
    sizes = [file.stat().st_size for file in folder.glob("[!.]*")]
    return f"{folder} ({counted(len(sizes), 'file')}, {sum(sizes) / 1e6:,.1f} MB)"
