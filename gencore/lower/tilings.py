"""Sorting a matrix kernel's legal tilings from the others."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from gencore.core.errors import UnsupportedError

Tiling = TypeVar("Tiling")


def legal(construct: Callable[..., Tiling], choices: Iterable[tuple[object, ...]]) -> list[Tiling]:
    """The tilings that can be constructed. If there are none, raises why the first cannot."""
    tilings, refusals = [], []
    for choice in choices:
        try:
            tilings.append(construct(*choice))
        except UnsupportedError as refusal:
            refusals.append(refusal)
    if not tilings:
        raise refusals[0]
    return tilings
