"""Runs one launch on the C++ machine. The structures mirror those of machine/machine.hpp."""

import ctypes
import functools
import threading
import time
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_uint64, c_void_p

from gencore.core.tensor import View
from gencore.emulator.compiler import machine_library

_lock = threading.Lock()  # The machine is one set of global variables.


class Region(ctypes.Structure):
    """The memory of one view among a launch's arguments."""

    _fields_ = (
        ("name", c_char_p),
        ("begin", c_uint64),
        ("end", c_uint64),
        ("run_bytes", c_uint64),
        ("axes", ctypes.POINTER(c_uint64)),
        ("axis_count", c_int),
        ("written", c_int),
    )


class Job(ctypes.Structure):
    """A launch, with all that the machine needs to run it."""

    _fields_ = (
        ("entry", c_void_p),
        ("params", c_char_p),
        ("regions", ctypes.POINTER(Region)),
        ("seed", c_uint64),
        ("region_count", c_int),
        ("blocks", c_int),
        ("threads", c_int),
        ("cluster_blocks", c_int),
        ("shared_bytes", c_int),
        ("sm_count", c_int),
        ("completion", c_int),
    )


def region(name: str, view: View, address: int, *, written: bool) -> Region:
    """The bytes of a view that is not empty, as runs that lie at nested strides.

    Axes that do not nest count as one run, gaps included.
    """
    extent = run_bytes = view.dtype.size_bytes
    steps = [(step * extent, size) for size, step in zip(view.shape, view.strides, strict=True)]
    begin = address + sum(min(step, 0) * (size - 1) for step, size in steps)
    axes: list[int] = []
    for step, size in sorted((abs(step), size) for step, size in steps if step):
        nests = step > extent or (step == extent and bool(axes))
        extent += step * (size - 1)
        axes, run_bytes = ([size, step, *axes], run_bytes) if nests else ([], extent)
    pairs = (c_uint64 * len(axes))(*axes)
    return Region(name.encode(), begin, begin + extent, run_bytes, pairs, len(axes) // 2, written)


def run(job: Job, regions: Sequence[Region], patience_s: float) -> str | None:
    """Runs the job to its end. Returns the message of the fault that stopped it, if one did."""
    library = _library()
    job.regions, job.region_count = (Region * len(regions))(*regions), len(regions)
    with _lock:
        library.gencore_start(ctypes.byref(job))
        try:
            return _advance(library, patience_s)
        finally:
            library.gencore_stop()


def _advance(library: ctypes.CDLL, patience_s: float) -> str | None:
    progress, deadline = None, 0.0
    while not (fault := library.gencore_advance(ctypes.c_double(patience_s))):
        if not library.gencore_is_running():
            return None
        if progress != (progress := library.gencore_progress()):
            deadline = time.thread_time() + patience_s
        elif time.thread_time() > deadline:
            return (
                f"No thread has stored a result or exited for {patience_s:g} s, so it seems to "
                "loop for ever. If the problem is merely large, pass Emulator(patience_s=...)."
            )
    return str(fault.decode())


@functools.cache
def _library() -> ctypes.CDLL:
    library = machine_library()
    library.gencore_advance.restype = c_char_p
    library.gencore_is_running.restype = ctypes.c_bool
    library.gencore_progress.restype = c_uint64
    return library
