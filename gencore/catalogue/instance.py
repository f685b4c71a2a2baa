"""A variant of an operation, pinned to one kernel configuration."""

import functools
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
        return "_".join([self.variant.name, *self.config.words])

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
