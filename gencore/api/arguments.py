"""A call's arguments, checked and described in full. This happens once for each signature."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gencore.api.build import Built, build
from gencore.api.signature import frozen
from gencore.core.errors import InvalidProblemError
from gencore.core.numbers import is_number, plain
from gencore.core.tensor import TensorSpec
from gencore.execute.operands import Operand, Role
from gencore.graph.trace import positional_names
from gencore.kernel.target import Target
from gencore.runtime.arrays import adapter_of
from gencore.tuning.store import Choose

SEQUENCES = frozenset((tuple, list))
"""What may hold several outputs."""


class Arguments:
    """`values` and `out` hold what the caller passed, with a spec in place of each array."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        out: Any = None,
        workspace: Any = None,
    ) -> None:
        self.function = function
        self.title: str = getattr(function, "__name__", type(function).__name__)
        self.operands: list[Operand] = []
        self._positional_count = len(args)
        names = [*positional_names(function, len(args)), *kwargs]
        if len(set(names)) < len(names):
            repeated = next(name for name in kwargs if names.count(name) > 1)
            raise TypeError(f"{self.title}() got multiple values for argument {repeated!r}")
        self.values = {
            name: self._describe(name, "input", position, value)
            for position, (name, value) in enumerate(
                zip(names, (*args, *kwargs.values()), strict=True)
            )
        }
        several = type(out) in SEQUENCES
        outs = out if several else () if out is None else (out,)
        self.out: tuple[TensorSpec | None, ...] = tuple(
            self._describe(f"out[{i}]" if several else "out", "output", len(names) + i, array)
            for i, array in enumerate(outs)
        )
        self._describe("workspace", "workspace", len(names) + len(outs), workspace)
        self.ordinal = self._common_ordinal()

    @property
    def negated(self) -> set[str]:
        """The arrays whose values are the negatives of what memory holds."""
        return {operand.name for operand in self.operands if operand.array.negated}

    @property
    def positional_only(self) -> set[str]:
        """The arguments that no keyword could pass."""
        parameters = inspect.signature(self.function).parameters.values()
        named = {p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD}
        return set(list(self.values)[: self._positional_count]) - named

    def build(self, target: Target, presets: Mapping[str, Any], choose: Choose | None) -> Built:
        """Traces and lowers the function. `presets` are further keyword arguments."""
        values = list(self.values.items())
        args = tuple(value for _, value in values[: self._positional_count])
        kwargs = dict(values[self._positional_count :], **presets)
        function = self._negating() if self.negated else self.function
        return build(function, args, kwargs, out=self.out or None, target=target, choose=choose)

    def _negating(self) -> Callable[..., Any]:
        negated, names = self.negated, list(self.values)

        @functools.wraps(self.function)
        def negating(*args: Any, **kwargs: Any) -> Any:
            return self.function(
                *(-arg if name in negated else arg for name, arg in zip(names, args, strict=False)),
                **{name: -arg if name in negated else arg for name, arg in kwargs.items()},
            )

        return negating

    def _describe(self, name: str, role: Role, position: int, value: Any) -> Any:
        value = plain(value)
        try:
            adapter = adapter_of(value)
            if adapter is not None:
                array = adapter.describe(value)
                self.operands.append(
                    Operand(name, role, position, adapter, replace(array, owner=None))
                )
                return None if role == "workspace" else array.spec
            if role == "input" and not is_number(value):
                frozen(value)
            elif role != "input" and not isinstance(value, TensorSpec | None):
                raise InvalidProblemError(f"It is a {type(value).__name__}. Pass an array.")
        except (InvalidProblemError, BufferError, RuntimeError) as error:
            raise InvalidProblemError(f"{self.title} cannot take {name}. {error}") from None
        return value

    def _common_ordinal(self) -> int | None:
        places = {operand.array.ordinal: operand.name for operand in reversed(self.operands)}
        if len(places) > 1:
            where = ", and ".join(
                f"{name} is {'in host memory' if ordinal is None else f'on GPU {ordinal}'}"
                for ordinal, name in reversed(places.items())
            )
            raise InvalidProblemError(
                f"The arrays of {self.title} are on different devices: {where}. Move them to one."
            )
        return next(iter(places), None)
