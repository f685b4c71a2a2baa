"""A call's signature: all that its launches depend on, read as cheaply as possible.

A reader returns an argument's part of the signature. What may change between calls with one
signature, an array's address or a number's value, it appends to a list.
"""

from collections.abc import Callable, Hashable
from typing import Any

from gencore.core.errors import InvalidProblemError
from gencore.core.numbers import NUMBER_TYPES, is_number, plain
from gencore.runtime.arrays import adapter_of

Reader = Callable[[Any, list[Any]], Hashable]


def _read_number(number: complex, values: list[Any]) -> tuple[object, ...]:
    values.append(number)
    # Factors of 0 and 1 are compiled out. Text tells -0.0 from 0.0.
    return type(number), number == 1, number == 0 and str(number)


def _read_word(word: Hashable, _: list[Any]) -> Hashable:
    return word


def read_any(value: Any, values: list[Any]) -> Hashable:
    """The reader for a type that `READERS` lacks."""
    value = plain(value)
    if is_number(value):
        return _read_number(value, values)
    adapter = adapter_of(value)
    if adapter is None:
        return frozen(value)
    if adapter.is_native:
        READERS[type(value)] = adapter.signature
    return adapter.signature(value, values)


def frozen(option: Any) -> Hashable:
    """An option in a form that is hashable, and that tells 1 from 1.0 and True."""
    option = plain(option)
    if isinstance(option, tuple | list):
        return tuple, *map(frozen, option)
    if isinstance(option, dict):
        return dict, *map(frozen, option.items())
    if adapter_of(option) is not None:
        raise InvalidProblemError(
            "It holds an array inside a tuple, a list or a dict. Pass each array as an argument."
        )
    if not isinstance(option, Hashable):
        raise InvalidProblemError(
            f"It is a {type(option).__name__}, which is neither an array nor hashable. "
            "Pass arrays, numbers and options that do not change."
        )
    return type(option), option


READERS: dict[type, Reader] = {
    **dict.fromkeys(NUMBER_TYPES, _read_number),
    **dict.fromkeys((str, bool, type(None)), _read_word),
}
