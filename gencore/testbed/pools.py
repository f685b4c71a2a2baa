"""Where sweeps run: on this machine's cores and GPUs, or on a Dask cluster."""

import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gencore.core.errors import DeviceError, UnsupportedError
from gencore.emulator.compiler import usable_compiler
from gencore.execute.devices import VARIABLE, select_device
from gencore.kernel.target import Target
from gencore.runtime import driver
from gencore.testbed.workers import Crash, Item, Result, Worker, run_groups

EMULATOR = "emulator"
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Machine:
    """The devices that a run uses, and what the first of them is."""

    devices: tuple[str, ...]
    name: str
    target: Target

    @property
    def is_emulator(self) -> bool:
        """Whether kernels run on the CPU."""
        return self.devices == (EMULATOR,)

    def __str__(self) -> str:
        if self.is_emulator:
            return f"the emulator ({self.target.arch} kernels on the CPU)"
        return f"{len(self.devices)} x {self.name}" if len(self.devices) > 1 else self.name


def survey(device: str | None, fallback: str) -> Machine:
    """What `--device` means here. "cuda" is every GPU; with none, None means `fallback`."""
    count = 0 if device == EMULATOR else driver.gpu_count()
    device = device or os.environ.get(VARIABLE) or ("cuda" if count else fallback)
    devices = [f"cuda:{i}" for i in range(count)] if device == "cuda" and count else [device]
    try:
        first = select_device(devices[0])
    except driver.NoGpuError as error:
        cause = str(error).partition(". ")[0]
        raise DeviceError(f"{cause}. To run on the CPU, untimed, add --device emulator.") from None
    if device == EMULATOR:
        usable_compiler()  # One error now, not one failure for each case.
    return Machine(tuple(devices), first.name, first.target)


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0))


class Pool:
    """This machine."""

    def __init__(self, machine: Machine, timeout_seconds: float) -> None:
        self.machine, self._timeout_seconds = machine, timeout_seconds

    def run(
        self, function: Callable[[Item, str], Result], groups: Sequence[Sequence[Item]], jobs: int
    ) -> Iterator[tuple[Item, Result | Crash]]:
        """Calls `function(item, device)` in `jobs` processes, which share out the devices."""
        devices = [*itertools.islice(itertools.cycle(self.machine.devices), min(jobs, len(groups)))]
        threads = max(core_count() // max(len(devices), 1), 1)
        workers = [Worker(device, threads, self._timeout_seconds) for device in devices]
        return run_groups(workers, function, groups)


class _Cluster(Pool):
    """Each thread of each Dask worker keeps one process. Dask reruns a lost worker's groups."""

    def __init__(self, machine: Machine, timeout_seconds: float, client: Any) -> None:
        super().__init__(machine, timeout_seconds)
        self._client = client

    def run(
        self, function: Callable[[Item, str], Result], groups: Sequence[Sequence[Item]], jobs: int
    ) -> Iterator[tuple[Item, Result | Crash]]:
        from distributed import as_completed

        devices = self.machine.devices
        device = devices[0] if len(devices) == 1 else "cuda"
        settings = (device, self._timeout_seconds)
        futures = {
            self._client.submit(_run_group, _Task(function, group, *settings), pure=False): group
            for group in groups
        }
        for future in as_completed(list(futures), loop=self._client.loop):
            group = futures.pop(future)
            try:
                results = future.result()
            except Exception as error:
                results = [Crash(f"the cluster could not run it: {error!r}")] * len(group)
            yield from zip(group, results, strict=True)


@contextlib.contextmanager
def open_pool(
    device: str | None, fallback: str, timeout_seconds: float, scheduler: str | None
) -> Iterator[Pool]:
    """This machine, or the cluster whose scheduler has the given address."""
    if scheduler is None:
        yield Pool(survey(device, fallback), timeout_seconds)
        return
    try:
        from distributed import Client
    except ImportError:
        raise UnsupportedError(
            '--scheduler needs Dask. In gencore\'s checkout, run `pip install ".[dask]"`.'
        ) from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DeviceError(f"No Dask scheduler answers at {scheduler!r}: {error}") from None
    with client:
        machine = client.submit(survey, device, fallback, pure=False).result()
        yield _Cluster(machine, timeout_seconds, client)


@dataclass
class _Task:
    function: Callable[[Any, str], Any]
    group: Sequence[Any]
    device: str
    timeout_seconds: float


_kept: dict[tuple[int, str, float], Worker] = {}
_turns = itertools.count()


def _run_group(task: _Task) -> list[Any]:
    key = (threading.get_ident(), task.device, task.timeout_seconds)
    if key not in _kept:
        devices = survey(task.device, task.device).devices
        _kept[key] = Worker(devices[next(_turns) % len(devices)], 1, task.timeout_seconds)
    return [_kept[key].call(task.function, item) for item in task.group]
