"""Plans: a function's launches for fixed shapes and strides, known before there is any data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gencore.api.arguments import Arguments
from gencore.api.build import Built
from gencore.api.dispatch import Dispatcher
from gencore.api.signature import frozen
from gencore.core.errors import InvalidProblemError, UnsupportedError
from gencore.core.numbers import is_number
from gencore.core.tensor import TensorSpec, View
from gencore.execute.devices import select_device
from gencore.kernel.config import Config
from gencore.kernel.launch import Launch
from gencore.kernel.target import Target, target_of
from gencore.runtime.device import Device
from gencore.tuning.store import Choose, chooser

if TYPE_CHECKING:
    from gencore.tuning.search import Tuning
    from gencore.tuning.specimen import Specimen


def plan(
    function: Callable[..., Any],
    /,
    *args: Any,
    arch: str | None = None,
    device: object = None,
    out: Any = None,
    **kwargs: Any,
) -> "Plan":
    """Plans an operation or a traceable function for these arrays, or `TensorSpec`s like them.

    Nothing is compiled, read or run yet. With `arch`, such as "sm_90a", no GPU is needed. `out`
    fixes the types and strides of outputs that every call will pass. Other keywords go to the
    function. The plan remembers the arguments that are not arrays, so a call may leave them out.
    """
    if not callable(function):
        raise InvalidProblemError(
            f"plan takes a function first, not a {type(function).__name__}: "
            "write gencore.plan(gencore.gemm, a, b)."
        )
    arguments = Arguments(function, args, kwargs, out)
    if arch is not None:
        return Plan(arguments, target_of(arch), device, None)
    chosen = select_device(device, arguments.ordinal)
    return Plan(arguments, chosen.target, device, chooser(chosen.name))


@dataclass(frozen=True, repr=False)
class PlannedLaunch:
    """One launch of a plan."""

    launch: Launch

    def __repr__(self) -> str:
        return f"<launch of {self.name}>"

    @property
    def name(self) -> str:
        """The kernel's entry point."""
        return self.launch.kernel.spec.name

    @property
    def source(self) -> str:
        """The kernel's self-contained CUDA C++."""
        from gencore.codegen import render  # Imports Jinja, which is slow.

        return render(self.launch.kernel)

    @property
    def config(self) -> Config | None:
        """Every choice behind a matrix kernel. Other kernels have none."""
        return self.launch.config


class Plan(Dispatcher):
    """Made by `plan`. Threads and streams may share one, as it holds no memory.

    A call that differs from the plan only in what it cannot foresee (an array's alignment or lazy
    conjugation, a factor that is now 0 or 1) gets launches of its own.
    """

    def __init__(
        self,
        arguments: Arguments,
        target: Target,
        device: object,
        choose: Choose | None,
    ) -> None:
        super().__init__(arguments.function)
        self.arguments, self.target, self.device = arguments, target, device
        self._presets = {
            name: value
            for name, value in arguments.values.items()
            if name not in arguments.positional_only and not isinstance(value, TensorSpec)
        }
        self.built = arguments.build(target, {}, choose)

    def __call__(
        self,
        /,
        *args: Any,
        out: Any = None,
        workspace: Any = None,
        stream: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Runs the plan. Without `workspace`, the arrays' allocator provides it for this call."""
        return self.call(args, kwargs, out, workspace, stream, self.device)

    def __str__(self) -> str:
        return str(self.built)

    def __repr__(self) -> str:
        return f"<plan of {self.arguments.title} for {self.target.arch}>"

    @property
    def launches(self) -> list[PlannedLaunch]:
        """The launches, in order."""
        return [PlannedLaunch(launch) for launch in self.built.program.launches]

    @property
    def workspace_bytes(self) -> int:
        """The memory that a call needs beside its inputs and outputs."""
        return self.built.program.workspace_bytes

    def dot(self) -> str:
        """The graph and its launches as a picture, in Graphviz's language."""
        return self.built.dot()

    def tune(self) -> "list[Tuning]":
        """Times the legal configurations of each matrix operation, and stores the fastest.

        It runs on private buffers, never the caller's. A configuration that gives a wrong result
        cannot win. This plan, later calls and later processes on such a GPU use the winners.
        """
        tunings = self.search()
        for tuning in tunings:
            tuning.remember()
        if tunings:
            self.built = self.arguments.build(self.target, {}, chooser(tunings[0].gpu_name))
        self.forget()
        return tunings

    def search(self) -> "list[Tuning]":
        """What `tune` finds, without storing or using it."""
        from gencore.tuning.search import search  # Imports NumPy, which is slow.

        specimen = self.specimen([None] * len(self.built.program.inputs))
        return search(
            lambda choose: self.arguments.build(self.target, {}, choose).program, specimen
        )

    def specimen(self, arrays: Sequence[Any]) -> "Specimen":
        """Private copies of NumPy inputs, or random ones for None, to judge launches with."""
        from gencore.tuning.specimen import Specimen

        arguments = self.arguments
        device = select_device(self.device, arguments.ordinal)
        self._check_device(device)
        return Specimen(
            self.built.graph,
            self.built.program,
            device,
            arrays=arrays,
            numbers=[*filter(is_number, arguments.values.values())],
            given_outputs=[spec is not None for spec in arguments.out],
        )

    def _check_device(self, device: Device) -> None:
        if hasattr(device, "ordinal") and device.target.capability != self.target.capability:
            raise UnsupportedError(
                f"This plan is for {self.target.arch}, but {device} is {device.target.arch}. "
                "Plan again without arch=."
            )

    def _build(self, arguments: Arguments, device: Device) -> tuple[Built, Mapping[str, Any]]:
        self._check_device(device)
        presets = {name: v for name, v in self._presets.items() if name not in arguments.values}
        values = {**arguments.values, **presets}
        self._check_values(values)
        self._check_outputs(arguments.out)
        planned = self.arguments
        is_same = frozen(values) == frozen(planned.values) and arguments.out == planned.out
        if is_same and arguments.negated == planned.negated:
            return self.built, presets
        return arguments.build(self.target, presets, chooser(device.name)), presets

    def _check_values(self, values: Mapping[str, Any]) -> None:
        planned = self.arguments.values
        if values.keys() != planned.keys():
            raise self._misfit("the arguments", ", ".join(planned), ", ".join(values))
        numbers = [name for name, value in planned.items() if is_number(value)]
        scalars = zip(numbers, self.built.program.scalars, strict=True)
        free = {name for name, scalar in scalars if scalar not in self.built.fixed}
        for name, value in values.items():
            if name in free and is_number(value):
                continue
            if _summary(value) != _summary(planned[name]):
                raise self._misfit(name, _summary(planned[name]), _summary(value))

    def _check_outputs(self, out: tuple[TensorSpec | None, ...]) -> None:
        planned = self.arguments.out
        for index, view in enumerate(self.built.program.outputs):
            name = "out" if self.built.single else f"out[{index}]"
            given = out[index] if index < len(out) else None
            if given is None and not (planned and planned[index]):
                continue
            if _summary(given) != _summary(view):
                raise self._misfit(name, _summary(view), _summary(given))

    def _misfit(self, what: str, planned: str, given: str) -> InvalidProblemError:
        return InvalidProblemError(
            f"This plan of {self.arguments.title} has {what} as {planned}, but the call has "
            f"{given}. Pass what was planned, make another plan (it takes out= too), or use jit."
        )


def _summary(value: Any) -> str:
    """What a plan fixes of an argument. A stride that is never stepped counts as 0."""
    if isinstance(value, TensorSpec):
        value = View.of("", value)
    if not isinstance(value, View):
        return repr(value)
    strides = f" with strides {value.strides}" if all(value.shape) else ""
    return f"{value.dtype} {value.shape}{strides}"
