"""The cases that verify an instance."""

import functools
import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gencore.catalogue import Instance, cover
from gencore.kernel.config import Config, SplitK
from gencore.reference.fills import Data
from gencore.testbed.operations import OPERATIONS, Call, call_of
from gencore.testbed.parameters import Sizes, format_sizes, with_defaults
from gencore.testbed.pools import Machine

Depth = Literal["quick", "standard", "exhaustive"]

_OTHER_DATA: tuple[Data, ...] = ("gaussian", "identity", "sequential", "integer")
_COUNTS = (2, 3, 5, 7)  # Of batches and of split-K slices. All other cases have 1.
_RACE_RUNS = 100


@dataclass(frozen=True)
class Case:
    """An instance, a problem and its data."""

    instance: Instance
    sizes: Sizes
    data: Data = "uniform"
    split_k: SplitK | None = None  # None: as the instance or the cost model says.
    runs: int = 1  # Each must give the same bits.
    seed: int = 0

    @property
    def call(self) -> Call:
        """What to run."""
        return call_of(self.instance.variant, self.sizes)

    @property
    def config(self) -> Config:
        """The instance's configuration, with this case's slices."""
        config = self.instance.config
        return replace(config, split_k=self.split_k or config.split_k)

    @property
    def problem(self) -> str:
        """The sizes as text."""
        parameters = OPERATIONS[self.instance.variant.operation].parameters
        return format_sizes(parameters, with_defaults(parameters, self.sizes))

    @property
    def options(self) -> str:
        """What follows the instance's name in the `gencore verify` command for this case alone."""
        words = ["--problem", self.problem, "--data", self.data]
        words += ["--split-k", str(self.split_k)] if isinstance(self.split_k, int) else []
        words += ["--runs", str(self.runs)] if self.runs > 1 else []
        words += ["--seed", str(self.seed)] if self.seed else []
        return shlex.join(words)


def typical(instance: Instance) -> Case:
    """A large, aligned problem: the one whose kernels stand for the instance."""
    return _unsplit(instance, OPERATIONS[instance.variant.operation].typical(instance.variant))


def sweep(instance: Instance, depth: Depth, machine: Machine) -> list[Case]:
    """Cases whose sizes follow from the instance's tile and stages."""
    operation = OPERATIONS[instance.variant.operation]
    edges, usual = operation.edges(instance), operation.spanning(instance, instance.stages + 1)
    case = functools.partial(_unsplit, instance)
    if depth == "quick":
        return [case(edges[0], "gaussian"), case(usual), case(usual, "integer")]
    deep = operation.spanning(instance, max(_COUNTS) + 1)
    cases = [
        *(case(sizes) for sizes in edges),
        *(case(usual, data) for data in _OTHER_DATA),
        *(case({**usual, operation.batch_parameter: count}) for count in _COUNTS),
        *(replace(case(deep), split_k=count) for count in _COUNTS),
    ]
    if depth == "exhaustive":
        cases += [case(sizes, "integer") for sizes in edges]
        cases += [case(sizes, "normal") for sizes in operation.awkward(instance)]
        cases.append(race(instance, machine))
    return cases


def race(instance: Instance, machine: Machine) -> Case:
    """Twice around the pipeline and one step more, many times, with more tiles than SMs.

    The emulator forces its own bad schedules, so it needs no repeats.
    """
    operation = OPERATIONS[instance.variant.operation]
    sizes = operation.spanning(instance, 2 * instance.stages + 1)
    batches = {operation.batch_parameter: machine.target.sm_count // 2 + 1}
    runs = 2 if machine.is_emulator else _RACE_RUNS
    return replace(_unsplit(instance, {**sizes, **batches}, "integer"), runs=runs)


def quick_sample(instances: Sequence[Instance]) -> list[Instance]:
    """A few instances that between them show each function, type, kernel and schedule."""

    def features(instance: Instance) -> Sequence[Hashable]:
        variant, config = instance.variant, instance.config
        clustered = config.cluster not in (None, (1, 1))
        dtype, family = variant.dtypes[0], type(OPERATIONS[variant.operation])
        route = (family, config.kernel, dtype.size_bytes == 2)
        return route, variant.function_name, dtype, config.schedule, clustered

    return cover(instances, features, 1)


def _unsplit(instance: Instance, sizes: Sizes, data: Data = "uniform") -> Case:
    """Left to itself, the cost model would split these small problems, and so shorten their K."""
    return Case(instance, sizes, data, instance.config.split_k or 1)
