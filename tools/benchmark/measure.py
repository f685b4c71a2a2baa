"""What a worker process does with a row."""

import fcntl
import os
import pickle
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from gencore.kernel.config import Config

from .calls import gencore_call
from .contest import Contest
from .peers import peer_forms
from .results import Result
from .rows import Row

_HANG_SECONDS = 10


class Measurement:
    """Checks some configurations on a row, then times the right ones beside the peer.

    A kernel that faults or hangs ends the process. The file `will` always holds the results to
    report in that case, which blame only what was running.
    """

    def __init__(self, row: Row, lock: Path, will: Path) -> None:
        self._row, self._lock, self._will = row, lock, will
        self._results: list[Result] = []

    def run(self, configs: Sequence[Config | None], seconds: float) -> list[Result]:
        with self._answering_for(configs, "The peer"):
            forms = peer_forms(self._row)
            with self._lock.open("w") as file:
                fcntl.flock(file, fcntl.LOCK_EX)  # Keeps the other workers off the GPU.
                signal.alarm(6 * _HANG_SECONDS)  # A peer's first call may search for long.
                self._compete(Contest(self._row, forms), configs, seconds)
        return self._results

    def _compete(self, contest: Contest, configs: Sequence[Config | None], seconds: float) -> None:
        calls, errors = {}, {}
        for config in configs:
            with self._answering_for([config], "gencore"):
                signal.alarm(_HANG_SECONDS)
                call = gencore_call(self._row, config)
                verdict = contest.checker.check(call)
                if verdict.passed:
                    calls[config], errors[config] = call, verdict.error
                else:
                    note = f"Elements are out of tolerance. Frobenius error {verdict.error:.1e}."
                    self._add(config, "wrong", error=verdict.error, note=note)
        if not calls:
            return
        with self._answering_for(list(calls), "Timing"):
            signal.alarm(_HANG_SECONDS + round((2 * seconds + 0.5) * len(calls)))
            peer, peer_error, (peer_us, *times) = contest.race(list(calls.values()), seconds)
            shared = {"peer": peer, "peer_us": peer_us, "peer_error": peer_error}
            shared["device"] = torch.cuda.get_device_name()
            for config, us in zip(calls, times, strict=True):
                self._add(config, "ok", gencore_us=us, error=errors[config], **shared)

    def _add(self, config: Config | None, status: str, **measured: object) -> None:
        self._results.append(Result.of(self._row, config, status, **measured))

    @contextmanager
    def _answering_for(self, configs: Sequence[Config | None], who: str) -> Iterator[None]:
        """Whatever goes wrong inside becomes the result of `configs`."""
        note = f"{who} hung, or crashed the process."
        lost = [Result.of(self._row, config, "failed", note=note) for config in configs]
        self._will.write_bytes(pickle.dumps(self._results + lost))
        try:
            yield
        except Exception as error:
            self._results += (Result.of_error(self._row, c, error, f"{who}:") for c in configs)
            self._will.write_bytes(pickle.dumps(self._results))
            try:
                torch.cuda.synchronize()
            except RuntimeError:
                os._exit(1)
        finally:
            signal.alarm(0)
