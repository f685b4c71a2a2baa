"""Runs work in other processes, so that a kernel that crashes or hangs ends only its own."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from gencore.core.errors import Error

Item = TypeVar("Item")
Result = TypeVar("Result")

_START = "from gencore.testbed.workers import serve; serve({})"


@dataclass(frozen=True)
class Crash:
    """Stands for the result of a call that raised, hung or ended its process."""

    reason: str


class Worker:
    """A process that makes calls on one device. After a crash, the next call starts a fresh one."""

    def __init__(self, device: str, threads: int, timeout_seconds: float) -> None:
        self._device, self._threads, self._timeout_seconds = device, threads, timeout_seconds
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def call(self, function: Callable[[Item, str], Result], item: Item) -> Result | Crash:
        """`function(item, device)`."""
        with self._lock:
            if self._closed:
                return Crash("the run was stopped")
            process, connection = self._child = self._child or self._start()
        result: Result | Crash
        try:
            connection.send((function, item, self._device))
            if connection.poll(self._timeout_seconds):
                result = connection.recv()
            else:
                result = Crash(f"no answer within {self._timeout_seconds:g} s, so it was stopped")
        except (EOFError, OSError):
            status = process.wait()
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            result = Crash(f"its process ended: {how}")
        if isinstance(result, Crash):  # A GPU fault leaves CUDA unusable in that process.
            self._stop()
        return result

    def close(self) -> None:
        """Ends the process for good, even during another thread's call."""
        self._closed = True
        self._stop()

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        # Not multiprocessing, which Dask's own workers may not use.
        ours, theirs = Pipe()
        settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": str(self._threads)}
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START.format(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | settings,
                process_group=0,  # Ctrl-C reaches only the parent, which then closes its workers.
            )
        return process, ours

    def _stop(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child:
            child[0].kill()
            child[0].wait()


def serve(descriptor: int) -> None:
    """The worker's side. It ends with its parent, even in the middle of a call that hangs."""
    connection, requests = Connection(descriptor), queue.SimpleQueue[bytes]()

    def listen() -> None:
        try:
            while True:
                requests.put(connection.recv_bytes())
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            function, item, device = pickle.loads(requests.get())
            result = function(item, device)
        except Exception as error:
            result = Crash(str(error) if isinstance(error, Error) else repr(error))
        connection.send(result)


def run_groups(
    workers: Sequence[Worker],
    function: Callable[[Item, str], Result],
    groups: Sequence[Sequence[Item]],
) -> Iterator[tuple[Item, Result | Crash]]:
    """Each item with its result, as they finish. One worker takes all of a group, in order."""
    waiting, finished = iter(list(groups)), queue.SimpleQueue[Any]()

    def work(worker: Worker) -> None:
        try:
            for group in waiting:
                for item in group:
                    finished.put((item, worker.call(function, item)))
        except Exception as error:
            finished.put(error)

    for worker in workers:
        threading.Thread(target=work, args=(worker,), daemon=True).start()
    try:
        for _ in range(sum(map(len, groups))):
            if isinstance(pair := finished.get(), Exception):
                raise pair
            yield pair
    finally:
        for worker in workers:
            worker.close()
