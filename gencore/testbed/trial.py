"""Runs one case and judges its result."""

import functools
import hashlib
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from gencore.catalogue import Variant
from gencore.codegen import render
from gencore.core.dtypes import C128, F64, FP8
from gencore.core.errors import UnsupportedError
from gencore.execute.devices import select_device
from gencore.reference import Array, Expected, Metrics, compare, expected_products, products, widen
from gencore.reference.fills import Data, Filler
from gencore.runtime.device import Device, Enqueue
from gencore.runtime.nvrtc import compile_kernel
from gencore.testbed.cases import Case
from gencore.testbed.operations import Call, call_of
from gencore.tuning.rig import Guarded, Rig, place, require_room

Status = Literal["passed", "failed", "skipped"]
STATUSES: tuple[Status, ...] = get_args(Status)

_FROBENIUS_LIMITS = {F64: 1e-15, C128: 1e-14}
_FROBENIUS_LIMIT = 1e-7
_FROBENIUS_MAX_TERMS = 400
_MAX_FAILURE_FILES = 200


@dataclass(frozen=True)
class Outcome:
    """How a case ended."""

    status: Status
    reason: str = ""
    metrics: Metrics | None = None
    seconds: float = 0.0


class Trial:
    """A case on a device. Creating one raises UnsupportedError if the device cannot hold it."""

    def __init__(self, case: Case, device: Device) -> None:
        self.case, self.call = case, case.call
        self.program = self.call.plan(case.config, device=device).built.program
        require_room(self.program, device)
        variant, sizes = case.instance.variant, tuple(case.sizes.items())
        self._sample = _sample(variant, sizes, case.data, case.seed)
        self.arrays, self._device = self._sample.arrays, device

    def run(self, failures: Path | None = None) -> Outcome:
        """Runs and judges it. A failure's data goes to a file in the folder `failures`."""
        inputs = place(self.program, self._device, self.arrays)
        rig = Rig([self.program], self._device, self.call.numbers)
        (enqueue,), (output,) = rig.bind(self.program, [inputs]), rig.outputs
        enqueue(0)
        unsteady = _repeat(enqueue, output, self.case.runs) if self.case.runs > 1 else None
        (self.result,), strays = rig.read([self.call.written()])
        metrics = self._sample.compare(self.result)
        reasons = [strays, unsteady, self._objection(metrics)]
        if not any(reasons):
            return Outcome("passed", metrics=metrics)
        if failures is not None:
            reasons.append(self._save(failures))
        return Outcome("failed", "; ".join(filter(None, reasons)), metrics)

    def _objection(self, metrics: Metrics) -> str | None:
        if not metrics.passed:
            return str(metrics)
        if metrics.relative_frobenius >= (limit := _frobenius_limit(self.case)):
            return f"relative Frobenius error {metrics.relative_frobenius:.2g} is not under {limit}"
        if not (self._sample.expected.values.any() and self.result.any()):
            return "the result or its reference is all zeros, which proves nothing"
        return self.call.objection(self.result)

    def _save(self, folder: Path) -> str:
        case = self.case
        slices = f"_slices{case.split_k}" if case.split_k else ""
        words = f"{case.data}_{case.problem}{slices}_{case.instance.name}"
        stem = re.sub(r"[^\w.+-]", "_", words.replace("=", ""))[:200]
        arrays: dict[str, Any] = {f"input{i}": widen(x) for i, x in enumerate(self.arrays)}
        arrays |= {"reference": self._sample.expected.values, "bound": self._sample.expected.error}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if (count := len(list(folder.glob("*.npz")))) >= _MAX_FAILURE_FILES:
                return f"its data is not saved, as {folder} already has {count} failures"
            path = folder / f"{stem}.{count + 1}.npz"
            with path.open("xb") as file:
                np.savez_compressed(file, **arrays, result=widen(self.result))
        except OSError as error:
            return f"its data is not saved: {error}"
        return f"its data is in {path}"


def run_case(
    case: Case, device: str | Device | None = None, failures: Path | None = None
) -> Outcome:
    """Compiles, runs and judges a case. NVRTC compiles its kernels even for the emulator."""
    start = time.perf_counter()
    try:
        trial = Trial(case, select_device(device))
    except UnsupportedError as error:
        return Outcome("skipped", str(error))
    for launch in trial.program.launches:
        compile_kernel(render(launch.kernel), launch.kernel.arch)
    return replace(trial.run(failures), seconds=time.perf_counter() - start)


class _Sample:
    """Inputs and their reference, which is 0 wherever the call writes nothing."""

    def __init__(self, call: Call, data: Data, seed: int) -> None:
        self._overflow = call.keywords.get("overflow", "saturate")
        filler = Filler(data, seed, call.problem.dtypes[0], call.output.dtype)
        self.arrays: Sequence[Array] = call.arrays(filler.draw)
        if data == "integer" and _sums_exactly(call, filler.largest_integer):
            unbounded = call.expected(self.arrays, lambda *xs: Expected.of(products(*xs)))
            expected = Expected.of(unbounded.values)
        else:
            expected = call.expected(self.arrays, expected_products)
        written = call.written()
        self.expected = expected if written.all() else expected.map(lambda x: x * written)
        self._judged: dict[bytes, Metrics] = {}

    def compare(self, result: Array) -> Metrics:
        """Instances often agree to the bit, and a hash is far quicker than the metrics."""
        digest = hashlib.sha256(result.ravel("K").view(np.uint8).data).digest()
        if digest not in self._judged:
            self._judged[digest] = compare(result, self.expected, self._overflow)
        return self._judged[digest]


@functools.lru_cache(maxsize=1)
def _sample(variant: Variant, sizes: tuple[tuple[str, Any], ...], data: Data, seed: int) -> _Sample:
    return _Sample(call_of(variant, dict(sizes)), data, seed)


def _repeat(enqueue: Enqueue, output: Guarded, runs: int) -> str | None:
    """Follows a first run with the others, and complains if one gives other bits."""
    first = output.image()
    for run in range(2, runs + 1):
        enqueue(0)
        if not np.array_equal(output.image(), first):
            return f"run {run} gave other bits than run 1"
    return None


def _has_whole_scalars(call: Call) -> bool:
    return all(isinstance(number, int) for number in call.numbers)


def _sums_exactly(call: Call, largest: int) -> bool:
    """Whether no step can round integers up to `largest`, so that only one result is right."""
    problem = call.problem
    largest_sum = problem.terms * problem.flops_per_term // 2 * largest**2
    if problem.dtypes[0] in FP8 and problem.precision == "fast" and largest_sum > 2**14:
        return False
    scalars = sum(abs(call.keywords.get(name, 1)) for name in ("alpha", "beta"))
    return _has_whole_scalars(call) and largest_sum * scalars <= 2**24


def _frobenius_limit(case: Case) -> float:
    """Short sums of uniform data are exact, or nearly. Not so Hopper's 14-bit sums of fp8."""
    call = case.call
    dtype = call.problem.dtypes[0]
    if (
        case.data != "uniform"
        or case.sizes.get("batch", 1) > 1
        or call.problem.terms > _FROBENIUS_MAX_TERMS
        or dtype in FP8
        or not _has_whole_scalars(call)
    ):
        return np.inf
    return (
        _FROBENIUS_LIMITS.get(call.output.dtype, _FROBENIUS_LIMIT)
        if dtype.real is F64
        else _FROBENIUS_LIMIT
    )
