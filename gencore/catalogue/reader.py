"""Reads instance files, and finds instances by name."""

import dataclasses
import difflib
import fnmatch
import functools
import itertools
import math
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gencore.catalogue.instance import Instance
from gencore.catalogue.variant import OPTIONS, Variant
from gencore.core.errors import InvalidProblemError
from gencore.kernel.config import Config

VERSION = 1
_FOLDER = Path(__file__).parents[1] / "instances"
_CONFIG_KEYS = [field.name for field in dataclasses.fields(Config)]
_SHAPE_KEYS = ("threadblock", "warp", "cluster")
_MAX_PER_ENTRY = 10_000


def read_instances(file: Path | None = None) -> list[Instance]:
    """The instances of a file, or gencore's own."""
    return list((_own() if file is None else _by_name([file])).values())


def find_instance(name: str) -> Instance:
    """One of gencore's own instances."""
    if name not in _own():
        raise InvalidProblemError(f"No instance is named {name!r}. {_suggestions(name, _own())}")
    return _own()[name]


def select(instances: Sequence[Instance], pattern: str) -> list[Instance]:
    """The instances whose names match a glob. At least one must."""
    chosen = [instance for instance in instances if fnmatch.fnmatchcase(instance.name, pattern)]
    if not chosen:
        names = [instance.name for instance in instances]
        raise InvalidProblemError(
            f"No instance matches {pattern!r}. {_suggestions(pattern, names)}"
        )
    return chosen


def _suggestions(wanted: str, names: Iterable[str]) -> str:
    wanted = wanted.lower().strip("*")
    if count := len(fnmatch.filter(names, f"*{wanted}*")):
        return f"The pattern '*{wanted}*' matches {count}."
    starts = {name[: len(wanted) + 4]: name for name in reversed(list(names))}
    nearest = difflib.get_close_matches(wanted, starts, cutoff=0)
    return f"The nearest are {', '.join(starts[x] for x in nearest)}. `gencore list` shows all."


@functools.cache
def _own() -> dict[str, Instance]:
    return _by_name(sorted(_FOLDER.glob("*.toml")))


def _by_name(files: Iterable[Path]) -> dict[str, Instance]:
    instances: dict[str, Instance] = {}
    for file in files:
        for operation, number, entry in _entries(file):
            try:
                for instance in _multiply_out(operation, entry):
                    if instances.setdefault(instance.name, instance) is not instance:
                        raise InvalidProblemError(f"{instance.name} is there twice. Remove one.")
            except InvalidProblemError as error:
                raise InvalidProblemError(
                    f"{file}, [[{operation}]] entry {number}: {error}"
                ) from None
    return instances


def _entries(file: Path) -> Iterator[tuple[str, int, dict[str, Any]]]:
    try:
        tables = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InvalidProblemError(f"Cannot read {file}: {error.strerror}.") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InvalidProblemError(f"{file} is not TOML in UTF-8: {error}.") from None
    version = tables.pop("version", None)
    if type(version) is not int or version != VERSION:
        found = "no version" if version is None else f"version {version!r}"
        raise InvalidProblemError(
            f"{file} has {found}. This gencore reads files that begin with `version = {VERSION}`."
        )
    if not any(tables.values()):
        raise InvalidProblemError(f"{file} has no instances. Add an entry such as [[gemm]].")
    for operation, entries in tables.items():
        if operation not in OPTIONS:
            raise InvalidProblemError(
                f"{file}: {operation!r} is not an operation. Use one of {', '.join(OPTIONS)}."
            )
        if not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
            raise InvalidProblemError(
                f"{file}: begin each {operation} entry with [[{operation}]], in double brackets."
            )
        yield from ((operation, number, entry) for number, entry in enumerate(entries, 1))


def _multiply_out(operation: str, entry: dict[str, Any]) -> Iterator[Instance]:
    known = [*Variant.keys(operation), *_CONFIG_KEYS]
    if unknown := [key for key in entry if key not in known]:
        raise InvalidProblemError(f"{unknown[0]!r} is not a key. Use {', '.join(known)}.")
    for key, example in (("threadblock", [128, 128, 64]), ("stages", 4)):
        if key not in entry:
            raise InvalidProblemError(f"{key} is missing. Add a line such as {key} = {example}.")
    choices = [_choices(key, value) for key, value in entry.items()]
    if (count := math.prod(map(len, choices))) > _MAX_PER_ENTRY:
        raise InvalidProblemError(
            f"its lists multiply out to {count:,} instances; the limit is {_MAX_PER_ENTRY:,}."
        )
    for values in itertools.product(*choices):
        fields = dict(zip(entry, values, strict=True))
        config = Config(**{key: fields[key] for key in _CONFIG_KEYS if key in fields})
        yield Instance(Variant.of(operation, fields), config)


def _choices(key: str, value: Any) -> list[Any]:
    if value == []:
        raise InvalidProblemError(f"{key} is an empty list. Give a value, or remove the key.")
    if not isinstance(value, list) or (key in _SHAPE_KEYS and not isinstance(value[0], list)):
        return [value]
    return value
