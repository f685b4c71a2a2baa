"""One candidate on one problem: verified, then timed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gencore.catalogue import Instance
from gencore.core.errors import InvalidProblemError, UnsupportedError
from gencore.execute.devices import select_device
from gencore.kernel.config import Config
from gencore.profiler.problems import Workload
from gencore.profiler.roofline import Roofline, roofline
from gencore.runtime.gpu import Gpu
from gencore.testbed.cases import Case
from gencore.testbed.trial import Outcome, Trial
from gencore.tuning import timing
from gencore.tuning.measure import Stopwatch

DEFAULT = "default"
"""The candidate that a call with no `config` runs."""


@dataclass(frozen=True)
class Entry:
    """A candidate for the problem with this number."""

    number: int
    workload: Workload
    case: Case

    @property
    def name(self) -> str:
        """The instance's name, or `DEFAULT`."""
        return self.case.instance.name if self.case.instance.config.pinned else DEFAULT


@dataclass(frozen=True)
class Measurement:
    """How an entry did. Only one that passed on a GPU has a time."""

    entry: Entry
    outcome: Outcome
    config: Config | None = None  # With every field as it was chosen.
    microseconds: float | None = None
    roofline: Roofline | None = None

    @property
    def flops(self) -> int:
        """Operations of the textbook algorithm."""
        return self.entry.workload.call.problem.flops

    @property
    def size_bytes(self) -> int:
        """The inputs and the output, each moved once."""
        return self.entry.workload.call.size_bytes

    @property
    def tflops(self) -> float | None:
        """TFLOP/s."""
        return self.microseconds and self.flops / self.microseconds / 1e6

    @property
    def gbps(self) -> float | None:
        """GB/s."""
        return self.microseconds and self.size_bytes / self.microseconds / 1e3

    @property
    def roofline_share(self) -> float | None:
        """The least possible time over the measured one."""
        if not (self.roofline and self.microseconds):
            return None
        return self.roofline.floor_us(self.flops, self.size_bytes) / self.microseconds


def applicable(workload: Workload, instances: Sequence[Instance]) -> list[Instance]:
    """The instances of its operation, types and precision, in its own layout and output type."""
    variant = workload.variant
    configs = [
        instance.config
        for instance in instances
        if (instance.variant.operation, instance.variant.dtypes, instance.variant.precision)
        == (variant.operation, variant.dtypes, variant.precision)
    ]
    if not configs:
        raise InvalidProblemError(
            f"No instance applies to {workload}. Give your own with --instances, or search every "
            "legal configuration with `gencore tune`."
        )
    return [Instance(variant, config) for config in dict.fromkeys(configs)]


def ranked(measurements: Sequence[Measurement]) -> list[Measurement]:
    """The fastest first; those without a time last."""
    return sorted(measurements, key=lambda m: m.microseconds or math.inf)


_stopwatches: dict[tuple[str, str], Stopwatch] = {}  # The last problem's.


def measure(entry: Entry, device_name: str, timed: bool, failures: Path) -> Measurement:
    """Runs in a worker."""
    device = select_device(device_name)
    key = (str(entry.workload), device_name)
    if key not in _stopwatches:
        _stopwatches.clear()
    try:
        trial = Trial(entry.case, device)
    except UnsupportedError as error:
        return Measurement(entry, Outcome("skipped", str(error)))
    program = trial.program
    config = next((launch.config for launch in program.launches if launch.config), None)
    verified = Measurement(entry, trial.run(failures), config)
    if not (timed and isinstance(device, Gpu) and verified.outcome.status == "passed"):
        return verified
    if key not in _stopwatches:
        _stopwatches[key] = Stopwatch(
            device, program, trial.arrays, trial.call.numbers, timing.MAX_INPUT_SETS
        )
    (microseconds,) = _stopwatches[key].time([program], timing.DEFAULT_SECONDS)
    return replace(
        verified, microseconds=microseconds, roofline=roofline(device, trial.call.problem)
    )
