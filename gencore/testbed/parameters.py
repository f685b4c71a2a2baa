"""A problem's sizes and scalars, and how they are written: `m=512 filter=3x3 beta=0.5`."""

import cmath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gencore.core.errors import InvalidProblemError

Sizes = Mapping[str, Any]
"""The value of each of an operation's parameters."""


@dataclass(frozen=True)
class Parameter:
    """One value that describes a problem."""

    name: str
    parse: Callable[[str], Any]  # Raises ValueError with what the text should have been.
    default: Any = None  # None: it must be given.


def count(text: str) -> int:
    """A positive integer. 4.0 is 4, but 4.000 may be four thousand."""
    text = re.sub(r"\.00?$", "", text)
    if not re.fullmatch(r"[0-9]{1,18}", text) or not int(text):
        raise ValueError("a positive whole number, with no separators")
    return int(text)


def axes(text: str) -> tuple[int, ...]:
    """One integer for each axis, as in `3x3`."""
    if not re.fullmatch(r"[0-9]{1,18}(x[0-9]{1,18})*", text):
        raise ValueError("whole numbers joined by x, such as 3x3")
    return tuple(map(int, text.split("x")))


def number(text: str) -> complex:
    """An int, a float or a complex number: the first of them that holds the value."""
    try:
        value = complex(text)
    except ValueError:
        value = cmath.nan
    if not cmath.isfinite(value):
        raise ValueError("a number such as 2, 0.5 or 1+2j")
    if value.imag:
        return value
    return int(value.real) if value.real.is_integer() and abs(value) < 2**31 else value.real


def one_of(*choices: str) -> Callable[[str], str]:
    """One of a few words."""

    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(" or ".join(choices))
        return text

    return parse


def parse_sizes(parameters: Sequence[Parameter], texts: Mapping[str, str]) -> Sizes:
    """Reads each value."""
    known = {parameter.name: parameter for parameter in parameters}
    sizes = {}
    for name, text in texts.items():
        if name not in known:
            names = ", ".join(known)
            raise InvalidProblemError(f"{name!r} is unknown. The sizes are {names}.")
        try:
            sizes[name] = known[name].parse(text)
        except ValueError as error:
            raise InvalidProblemError(f"{name} must be {error}, not {text!r}.") from None
    if missing := [p.name for p in parameters if p.default is None and p.name not in sizes]:
        raise InvalidProblemError(f"{missing[0]} is missing. Give it a value.")
    return with_defaults(parameters, sizes)


def with_defaults(parameters: Sequence[Parameter], sizes: Sizes) -> Sizes:
    """A value for every parameter, in their order."""
    return {p.name: sizes.get(p.name, p.default) for p in parameters}


def split_pairs(text: str) -> dict[str, str]:
    """The `name=value` pairs of a line."""
    pairs = [word.partition("=") for word in text.split()]
    if not all(name and value for name, _, value in pairs):
        raise InvalidProblemError(f"Write a problem as in 'm=64 n=64 k=128', not as {text!r}.")
    return {name: value for name, _, value in pairs}


def format_value(value: object) -> str:
    """The text that parses to `value`."""
    return "x".join(map(str, value)) if isinstance(value, tuple) else str(value).strip("()")


def format_sizes(parameters: Sequence[Parameter], sizes: Sizes) -> str:
    """The pairs that differ from their defaults."""
    changed = (p.name for p in parameters if sizes[p.name] != p.default)
    return " ".join(f"{name}={format_value(sizes[name])}" for name in changed)
