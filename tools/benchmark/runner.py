"""Keeps the GPU busy: threads compile ahead, and worker processes take turns to measure.

This process never imports PyTorch or touches the GPU, so it outlives any kernel's fault.
"""

import multiprocessing
import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gencore.kernel.config import Config
from gencore.runtime.driver import gpu_count
from gencore.runtime.nvrtc import compile_kernel
from gencore.tuning import store
from gencore.tuning.timing import DEFAULT_SECONDS

from .calls import kernel_sources
from .results import Result, key_of
from .rows import Row, UsageError

Configs = Sequence[Config | None]
"""What to time on a row. None is gencore's default."""

CORES = len(os.sched_getaffinity(0))
_COMPILED_PEERS = ("torch.compile", "cudnn graph")  # Each compiles in a worker of its own.
_Compiles = Future[list[Future[Any]]]


def run(
    work: Mapping[Row, Configs], seconds: float = DEFAULT_SECONDS, arch: str = "sm_90a"
) -> Iterator[Result]:
    """Yields a result for every configuration of every row, as they finish.

    It spawns processes, so a script calls it under `if __name__ == "__main__"`.
    """
    with ExitStack() as stack:

        def threads(count: int) -> ThreadPoolExecutor:
            pool = ThreadPoolExecutor(count)
            stack.callback(pool.shutdown, cancel_futures=True)
            return pool

        folder = Path(stack.enter_context(TemporaryDirectory()))
        compilers, planner = threads(CORES), threads(1)
        compile_once = cache(lambda source: compilers.submit(compile_kernel, source, arch))

        def start_compiles(row: Row, config: Config | None) -> list[Future[Any]]:
            return [compile_once(source) for source in kernel_sources(row, config, arch)]

        lanes: dict[str, tuple[ThreadPoolExecutor, _Worker]] = {}
        finished = []
        for row, configs in work.items():
            name = next((peer for peer in _COMPILED_PEERS if peer in row.peer), "library")
            if name not in lanes:
                worker = _Worker(folder / "lock", folder / f"{name}.will")
                stack.callback(worker.stop)
                lanes[name] = threads(1), worker
            lane, worker = lanes[name]
            compiles = {config: planner.submit(start_compiles, row, config) for config in configs}
            finished.append(lane.submit(_run_row, row, compiles, worker, seconds))
        for future in as_completed(finished):
            yield from future.result()


class _Worker:
    """A process with PyTorch and a GPU context, replaced whenever a kernel ends it."""

    def __init__(self, lock: Path, will: Path) -> None:
        self._lock, self._will = lock, will
        self._start()

    def measure(self, row: Row, configs: Configs, seconds: float) -> list[Result]:
        """Results for at least one of the configurations."""
        self._started.result()
        try:
            return self._pool.submit(
                _measure, row, configs, seconds, self._lock, self._will
            ).result()
        except BrokenProcessPool:
            self._start()
            results: list[Result] = pickle.loads(self._will.read_bytes())
            self._will.unlink()
            return results

    def stop(self) -> None:
        self._pool.shutdown(wait=False)

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._started = self._pool.submit(_warm_up, self._lock.parent)


def _run_row(
    row: Row,
    compiles: Mapping[Config | None, _Compiles],
    worker: _Worker,
    seconds: float,
) -> list[Result]:
    results = []
    for config, planned in compiles.items():
        try:
            for compiled in planned.result():
                compiled.result()
        except Exception as error:
            results.append(Result.of_error(row, config, error))
    while True:
        done = {result.key for result in results}
        left = [config for config in compiles if key_of(row, config) not in done]
        if not left:
            return results
        results += worker.measure(row, left, seconds)


def _warm_up(folder: Path) -> None:
    os.environ[store.VARIABLE] = str(folder)  # No stored winner may stand in for a default.
    if not gpu_count() or not find_spec("torch"):
        raise UsageError("Timing needs an NVIDIA GPU and a CUDA build of PyTorch.")
    from .contest import start_gpu

    start_gpu()


def _measure(row: Row, configs: Configs, seconds: float, lock: Path, will: Path) -> list[Result]:
    from .measure import Measurement

    return Measurement(row, lock, will).run(configs, seconds)
