"""From arguments to a ready call: one signature and one look-up, once it has been seen."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from math import gcd
from typing import Any
from weakref import WeakSet

from gencore.api.arguments import SEQUENCES, Arguments
from gencore.api.build import Built
from gencore.api.signature import READERS, read_any
from gencore.core.errors import InvalidProblemError
from gencore.core.numbers import is_number
from gencore.core.tensor import VECTOR_BYTES, TensorSpec
from gencore.execute.call import Call
from gencore.execute.devices import select_device
from gencore.execute.routes import route
from gencore.runtime.device import Device
from gencore.tuning.store import chooser

KEPT_SIGNATURES = 1024
"""For each function or plan. Past that the oldest goes; its kernels stay compiled."""

_Ready = tuple[Hashable, Any, Any, Any]
"""A form of arguments, a matcher that recognises them, what reads their addresses, and `run`.

A repeated call is matched without a signature. The first two are None where that cannot be done.
"""

_NO_SHORTCUT: _Ready = (None, None, None, None)
_DISPATCHERS: "WeakSet[Dispatcher]" = WeakSet()


@dataclass(frozen=True)
class _Branch:
    """Stands where calls with one signature still differ, and extends the key."""

    fixed: tuple[int, ...]  # Which of the values the trace consumed, as it does a stride.
    on_host: bool  # The arrays do not say which device is meant.

    def key(self, key: Hashable, values: list[Any], device: object) -> Any:
        chosen = select_device(device) if self.on_host else None
        return key, chosen, self.fixed, tuple([values[index] for index in self.fixed])


class Dispatcher:
    """The ready calls of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._calls: OrderedDict[Hashable, Any] = OrderedDict()
        self._latest = _NO_SHORTCUT
        _DISPATCHERS.add(self)

    def call(
        self,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        out: Any,
        workspace: Any,
        stream: object,
        device: object,
    ) -> Any:
        """Every microsecond here is paid by every call."""
        arguments = (*args, *kwargs.values()) if kwargs else args
        if out is not None:
            arguments += tuple(out) if type(out) in SEQUENCES else (out,)
        if workspace is not None:
            arguments += (workspace,)
        form = (device, len(args), len(arguments), workspace is None, (*kwargs,) if kwargs else ())
        latest_form, matches, address, run = self._latest
        if form == latest_form and matches(*arguments):
            addresses = [*map(address, arguments)]
            if not gcd(*addresses) % VECTOR_BYTES:
                return run(arguments, addresses, stream)

        values: list[Any] = []
        parts: list[Hashable] = [form]
        try:
            for argument in arguments:
                parts.append(READERS.get(type(argument), read_any)(argument, values))
            key: Hashable = tuple(parts)
            entry = self._calls.get(key)
        except Exception:
            Arguments(self._function, args, kwargs, out, workspace)  # These say what is wrong.
            select_device(device)
            raise
        branches: tuple[_Branch, ...] = ()
        while type(entry) is _Branch:
            branches += (entry,)
            key = entry.key(key, values, device)
            entry = self._calls.get(key)
        if entry is None:
            described = Arguments(self._function, args, kwargs, out, workspace)
            call, branch = self._prepare(described, device)
            if branch != _Branch((), False) and branch not in branches:
                self._keep(key, branch)
                key = branch.key(key, values, device)
            # For host arrays without device=, the environment is read on every call.
            match = None if branch.on_host and device is None else call.matcher(arguments)
            entry = (form if match else None, match, call.address, call.run)
            self._keep(key, entry)
        self._latest = entry
        return entry[3](arguments, values, stream)

    @staticmethod
    def forget() -> None:
        """Makes the next call of every function, with each signature, plan afresh."""
        for dispatcher in list(_DISPATCHERS):
            dispatcher._calls, dispatcher._latest = OrderedDict(), _NO_SHORTCUT

    def _build(self, arguments: Arguments, device: Device) -> tuple[Built, Mapping[str, Any]]:
        """The program for a new signature, and the keyword arguments that were added for it."""
        return arguments.build(device.target, {}, chooser(device.name)), {}

    def _prepare(self, arguments: Arguments, device: object) -> tuple[Call, _Branch]:
        operands, values = arguments.operands, list(arguments.values.values())
        specs = sum(isinstance(value, TensorSpec) for value in (*values, *arguments.out))
        if not specs or specs != sum(operand.role != "workspace" for operand in operands):
            raise InvalidProblemError(
                f"{arguments.title} needs arrays of PyTorch, CuPy, JAX, NumPy or another DLPack "
                "library. Convert lists to arrays; TensorSpecs are for gencore.plan."
            )
        chosen = select_device(device, arguments.ordinal)
        kind = route(operands, chosen)
        built, presets = self._build(arguments, chosen)
        numbers = [position for position, value in enumerate(values) if is_number(value)]
        call = kind(
            built.program,
            chosen,
            operands,
            numbers=numbers,
            presets=[*filter(is_number, presets.values())],
            first_output=len(values),
            single=built.single,
        )
        listed = sorted([*numbers, *(operand.position for operand in operands)])
        named = zip(numbers, built.program.scalars, strict=False)
        fixed = (listed.index(position) for position, name in named if name in built.fixed)
        return call, _Branch(tuple(fixed), arguments.ordinal is None)

    def _keep(self, key: Hashable, entry: _Ready | _Branch) -> None:
        calls = self._calls
        calls[key] = entry
        if len(calls) > KEPT_SIGNATURES:
            calls.popitem(last=False)
