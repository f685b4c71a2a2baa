"""The pointwise functions: each one's C++ spelling beside its NumPy meaning."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Function:
    """A function of single elements."""

    name: str
    cxx: str  # A format string over the arguments' names.
    numpy: Callable[..., Any] = field(compare=False, repr=False)  # Takes the numpy module first.


ADD = Function("add", "{0} + {1}", lambda np, x, y: x + y)
MULTIPLY = Function("multiply", "{0} * {1}", lambda np, x, y: x * y)
