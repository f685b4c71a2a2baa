"""Checks and times functions beside a row's peer."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cache

import torch

from gencore.tuning.timing import Contender, time_calls

from .arrays import Arrays, random_sets
from .check import Checker
from .operands import input_specs
from .rows import Function, Row

_HEAT_SECONDS = 0.004  # For each of a peer's forms, to find the fastest.
_PEER_TOLERANCE = 0.02  # Peers round more than gencore may. This shows that they do the same job.


@cache
def start_gpu() -> int:
    """Makes a stream that can be captured current, and returns its handle."""
    torch.set_grad_enabled(False)
    stream = torch.cuda.Stream()
    torch.cuda.set_stream(stream)
    # One block that PyTorch keeps and divides is far quicker than a cudaMalloc for each array.
    torch._C._cudnn_set_conv_benchmark_empty_cache(False)
    torch.empty(torch.cuda.mem_get_info()[0] // 32, dtype=torch.uint8, device="cuda")
    return int(stream.cuda_stream)


class Contest:
    """A row's inputs, its right results, and its peer in the fastest form."""

    def __init__(self, row: Row, forms: Mapping[str, Function]) -> None:
        torch.manual_seed(zlib.crc32(str(row).encode()))
        self._sets = random_sets(input_specs(row))
        self.checker = Checker(row, self._sets[0])
        self._errors = {name: self.checker.check(form).error for name, form in forms.items()}
        self._forms = {
            name: form for name, form in forms.items() if self._errors[name] < _PEER_TOLERANCE
        }
        if not self._forms:
            raise RuntimeError(f"No form of the peer is right. Their errors are {self._errors}.")

    def race(self, functions: Sequence[Function], seconds: float) -> tuple[str, float, list[float]]:
        """The peer's name and error, then its microseconds and those of each function.

        An update in place changes its inputs here, so check every function first.
        """
        best, *others = names = list(self._forms)
        if others:
            heats = time_functions(list(self._forms.values()), self._sets, _HEAT_SECONDS)
            best = names[heats.index(min(heats))]
        times = time_functions([self._forms[best], *functions], self._sets, seconds)
        return best, self._errors[best], times


def time_functions(
    functions: Sequence[Function], sets: Sequence[Arrays], seconds: float
) -> list[float]:
    """Microseconds a call. Results are kept for a whole pass, so outputs rotate as inputs do."""
    results: dict[int, object] = {}

    def contender(function: Function) -> Contender:
        def call(index: int) -> None:
            results.pop(index, None)
            results[index] = function(*sets[index])

        return call

    return time_calls(list(map(contender, functions)), len(sets), start_gpu(), seconds)
