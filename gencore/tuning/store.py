"""The tuning store: one JSON file for each GPU model and problem, naming the fastest kernel.

A file is replaced in one step, so writers need no lock and a kill leaves the old file or the new.
"""

import hashlib
import json
import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs

from gencore.core.errors import UnsupportedError
from gencore.core.tensor import View
from gencore.kernel.config import Config
from gencore.kernel.target import Target
from gencore.lower import lower_problem
from gencore.ops.epilogue import Epilogue
from gencore.ops.problem import Problem
from gencore.runtime.cache import publish

VERSION = 1
VARIABLE = "GENCORE_TUNING_DIR"

Choose = Callable[[Problem, tuple[View, View], Epilogue, Config, Target], Config]
"""Has the last word on a matrix operation's configuration, given the caller's."""


@dataclass(frozen=True)
class Request:
    """One matrix operation of a graph, about to be lowered."""

    problem: Problem
    operands: tuple[View, View]
    epilogue: Epilogue
    config: Config
    target: Target

    @cached_property
    def key(self) -> str:
        """All that bears on the winner. Of the epilogue, that is the memory that it touches."""
        views = "; ".join(map(_describe, (*self.operands, *self.epilogue.views)))
        return f"{self.problem!r}; {views}; {self.config!r}; {self.target.sm_count} SMs"

    def allows(self, config: Config) -> bool:
        """Whether a configuration is legal here, and keeps all that the caller pinned."""
        try:
            lower_problem(self.problem, self.operands, self.epilogue, config, self.target)
        except UnsupportedError:
            return False
        return self.config.pinned.items() <= config.pinned.items()


def directory() -> Path:
    """Where the files are. It need not exist."""
    return Path(os.environ.get(VARIABLE) or platformdirs.user_data_path("gencore") / "tuning")


def chooser(gpu_name: str) -> Choose:
    """Gives each operation its stored winner, if there is one and it is legal."""

    def choose(
        problem: Problem,
        operands: tuple[View, View],
        epilogue: Epilogue,
        config: Config,
        target: Target,
    ) -> Config:
        request = Request(problem, operands, epilogue, config, target)
        winner = _read(_path(gpu_name, request.key))
        return winner if winner and request.allows(winner) else config

    return choose


def remember(gpu_name: str, key: str, winner: Config, microseconds: float | None) -> None:
    """Stores a winner, in place of any earlier one."""
    entry = {
        "version": VERSION,
        "gpu": gpu_name,
        "problem": key,
        "config": winner.pinned,
        "microseconds": microseconds,
    }
    try:
        publish(Path(_path(gpu_name, key)), json.dumps(entry, indent=1).encode() + b"\n")
    except OSError as error:
        raise UnsupportedError(
            f"The winner, {winner}, cannot be stored in {directory()}: {error.strerror}. "
            f"Set {VARIABLE} to a folder that you may write to."
        ) from None


def _path(gpu_name: str, key: str) -> str:
    """As text: a `Path` interns its name, which Python 3.12 then keeps for good."""
    digest = hashlib.sha256(f"{gpu_name}; {key}".encode()).hexdigest()
    return os.path.join(directory(), f"{digest[:32]}.json")  # noqa: PTH118


def _read(path: str) -> Config | None:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            entry = json.load(file)
        if entry["version"] != VERSION:
            raise ValueError(f"it has version {entry['version']!r}, not {VERSION}")
        return Config(**entry["config"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, TypeError, KeyError) as error:
        warnings.warn(f"Ignoring {path}: {error}. Tune again, or remove it.", stacklevel=1)
        return None


def _describe(view: View) -> str:
    alignment_bytes = math.gcd(view.buffer.alignment_bytes, view.offset_bytes)
    return f"{view.dtype}{'*' * view.conjugate} {view.strides} aligned {alignment_bytes}"
