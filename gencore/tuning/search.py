"""Finds the fastest right configuration for each matrix operation of a graph."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from gencore.core.errors import DeviceError
from gencore.execute.executable import load_kernels
from gencore.kernel.config import Config
from gencore.kernel.program import Program
from gencore.lower import configurations
from gencore.runtime.gpu import Gpu
from gencore.tuning import store
from gencore.tuning.measure import stopwatch_for
from gencore.tuning.specimen import Specimen
from gencore.tuning.store import Choose, Request

MAX_CANDIDATES = 48
_FINALISTS = 4
_HEAT_SECONDS, _FINAL_SECONDS = 0.012, 0.08
_MAX_INPUT_SETS = 64  # Each costs a binding and a graph node for each candidate.


@dataclass(frozen=True)
class Candidate:
    """A configuration, and how the whole graph did with it."""

    config: Config
    microseconds: float | None = None  # The emulator is not timed.
    rejection: str | None = None


@dataclass(frozen=True)
class Tuning:
    """The search for one matrix operation."""

    gpu_name: str
    key: str  # The problem, as the store knows it.
    winner: Candidate
    untuned: Candidate  # The cost model's choice.
    candidates: tuple[Candidate, ...]  # The fastest first.

    def remember(self) -> None:
        """Puts the winner in this machine's store."""
        store.remember(self.gpu_name, self.key, self.winner.config, self.winner.microseconds)


def search(build: Callable[[Choose], Program], specimen: Specimen) -> list[Tuning]:
    """Searches one operation after another.

    `build(choose)` lowers the graph. Candidates are judged in order of speed, until one is right.
    """
    requests: dict[str, Request] = {}
    winners: dict[str, Config] = {}

    def program_with(chosen: Mapping[str, Config]) -> Program:
        def choose(*arguments: Any) -> Config:
            request = Request(*arguments)
            requests.setdefault(request.key, request)
            config = chosen.get(request.key)
            return config if config and request.allows(config) else request.config

        return build(choose)

    program_with({})
    tunings = []
    for key, request in list(requests.items()):
        legal = configurations(
            request.problem, request.operands, request.epilogue, request.config, request.target
        )
        if not legal:  # An empty sum needs no matrix kernel.
            continue
        programs = {c: program_with(winners | {key: c}) for c in legal[:MAX_CANDIDATES]}
        tunings.append(_search(request, programs, specimen))
        winners[key] = tunings[-1].winner.config
    return tunings


def _search(request: Request, programs: Mapping[Config, Program], specimen: Specimen) -> Tuning:
    untuned = next(iter(programs))
    with ThreadPoolExecutor(1) as background:  # The data and its reference take as long to make.
        filled = background.submit(lambda: specimen.arrays)
        background.submit(lambda: specimen.expected)
        if isinstance(specimen.device, Gpu):  # The emulator runs only those that are judged.
            kernels = (step.kernel for program in programs.values() for step in program.launches)
            load_kernels(kernels, specimen.device)
        filled.result()
        ranked = _rank(programs, specimen)
    for place, candidate in enumerate(ranked):
        if verdict := specimen.judge(programs[candidate.config]):
            first = next(candidate for candidate in ranked if candidate.config == untuned)
            return Tuning(specimen.device.name, request.key, candidate, first, tuple(ranked))
        ranked[place] = replace(candidate, rejection=str(verdict))
    raise DeviceError(
        f"None of the {len(ranked)} configurations of {request.problem.name} gave the right "
        f"result on {specimen.device.name}, so nothing was stored. The first "
        f"{ranked[0].rejection}. Run `gencore verify` on this device."
    )


def _rank(programs: Mapping[Config, Program], specimen: Specimen) -> list[Candidate]:
    """A short heat for all, then a longer final for the best and the cost model's choice."""
    configs, device = list(programs), specimen.device
    stopwatch = stopwatch_for(
        device, programs[configs[0]], specimen.arrays, specimen.numbers, _MAX_INPUT_SETS
    )
    if stopwatch is None:
        return list(map(Candidate, configs))

    def race(entrants: list[Config], seconds: float) -> list[Candidate]:
        times = stopwatch.time([programs[config] for config in entrants], seconds)
        return sorted(map(Candidate, entrants, times), key=lambda c: c.microseconds or math.inf)

    heat = race(configs, _HEAT_SECONDS)
    finalists = [*dict.fromkeys([configs[0], *(c.config for c in heat[:_FINALISTS])])]
    return race(finalists, _FINAL_SECONDS) + [c for c in heat if c.config not in finalists]
