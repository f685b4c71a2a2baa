"""A variant of an operation, pinned to one kernel configuration."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from gencore.catalogue.variant import Variant
from gencore.core.errors import InvalidProblemError
from gencore.kernel.config import Config
from gencore.ops.problem import Problem


@dataclass(frozen=True)
class Instance:
    """One entry of the catalogue."""

    variant: Variant
    config: Config

    @functools.cached_property
    def name(self) -> str:
        """Made of checked words and numbers alone, so it is safe as a file's name."""
        return "_".join([self.variant.name, *config_words(self.config)])

    @property
    def tile(self) -> tuple[int, int, int]:
        """The threadblock's (m, n, k). Every instance pins it, and its stages."""
        m, n, k = self.config.threadblock or ()
        return m, n, k

    @property
    def stages(self) -> int:
        """The depth of the pipeline."""
        assert self.config.stages
        return self.config.stages

    def config_for(self, problem: Problem) -> Config:
        """The configuration, if the instance computes such a problem."""
        variant = self.variant
        mine = (variant.function_name, variant.dtypes, variant.precision)
        theirs = (problem.name, problem.dtypes, problem.precision)
        if mine != theirs:
            describe = "{} of {} with precision={!r}".format
            raise InvalidProblemError(
                f"Instance {self.name} is a {describe(*mine)}, but this call is a "
                f"{describe(*theirs)}. Choose another from `gencore list`, or pass "
                f"config=gencore.{self.config}."
            )
        return self.config


def config_words(config: Config) -> list[str]:
    """A configuration as the parts of a name. The plainest choice of each field has no word."""
    warp = config.warp or ()
    if config.threadblock and warp and warp[2] == config.threadblock[2]:
        warp = warp[:2]
    words = [
        (config.threadblock, _shape(config.threadblock)),
        (warp, f"w{_shape(warp)}"),
        (config.stages, f"s{config.stages}"),
        (config.cluster not in (None, (1, 1)), f"c{_shape(config.cluster)}"),
        (config.schedule == "pingpong", "pingpong"),
        (config.split_k not in (None, 1), f"k{config.split_k}"),
        (config.kernel not in (None, "specialized"), str(config.kernel)),
    ]
    return [word for present, word in words if present]


def _shape(sizes: Sequence[int] | None) -> str:
    return "x".join(map(str, sizes or ()))
