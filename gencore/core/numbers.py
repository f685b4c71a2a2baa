"""The numbers that a caller may pass in place of arrays."""

from typing import Any

NUMBER_TYPES = (int, float, complex)


def plain(value: Any) -> Any:
    """A NumPy scalar as Python's own. Other values stay as they are."""
    if any(
        (base.__module__, base.__name__) == ("numpy", "generic") for base in type(value).__mro__
    ):
        return value.item()
    return value


def is_number(value: object) -> bool:
    """Whether an argument is a run-time number."""
    return type(value) in NUMBER_TYPES
