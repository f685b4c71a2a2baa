"""Ordering work between streams, and between a stream and the host."""

import functools
import threading
import time
import weakref
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from cuda.bindings import driver as cuda

from gencore.runtime.driver import check
from gencore.runtime.gpu import Gpu

_GATHERING_SECONDS = 0.002  # Waking a thread for each call would take the GIL from the next.
_held: deque[tuple["Event", object]] = deque()
_release_is_due = threading.Lock()


def is_capturing(gpu: Gpu, stream: int) -> bool:
    """Whether a stream's work would go into a CUDA graph, where nothing may wait for it."""
    result = gpu.call(cuda.cuStreamIsCapturing, stream)
    if result[0] == cuda.CUresult.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return True  # The legacy default stream, while a blocking one is captured.
    return bool(check(result, f"query a stream on {gpu}"))


class Event:
    """All that has been enqueued on a stream so far."""

    def __init__(self, gpu: Gpu, stream: int) -> None:
        self._gpu = gpu
        flags = cuda.CUevent_flags.CU_EVENT_DISABLE_TIMING
        self._handle = check(gpu.call(cuda.cuEventCreate, flags), "create an event")
        weakref.finalize(self, cuda.cuEventDestroy, self._handle).atexit = False
        check(gpu.call(cuda.cuEventRecord, self._handle, stream), "record an event")

    def precede(self, stream: int) -> None:
        """Makes later work on a stream wait for it. The host does not wait."""
        check(self._gpu.call(cuda.cuStreamWaitEvent, stream, self._handle, 0), "order two streams")

    def wait(self) -> None:
        """Returns when it has finished."""
        check(self._gpu.call(cuda.cuEventSynchronize, self._handle), f"finish work on {self._gpu}")

    def hold(self, owners: object) -> None:
        """Keeps objects alive until it has finished. The caller does not wait."""
        _held.append((self, owners))
        if _release_is_due.acquire(blocking=False):
            _waiter().submit(_release)


def _release() -> None:
    time.sleep(_GATHERING_SECONDS)
    _release_is_due.release()
    for _ in range(len(_held)):
        event, _owners = _held.popleft()
        event.wait()


@functools.cache
def _waiter() -> ThreadPoolExecutor:
    # In any other mode, a wait on this thread would break a graph capture on another.
    relaxed = cuda.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
    return ThreadPoolExecutor(1, "gencore", cuda.cuThreadExchangeStreamCaptureMode, (relaxed,))
