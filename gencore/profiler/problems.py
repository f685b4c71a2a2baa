"""Problems from named flags, with lists and ranges, and from CSV files."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from gencore.catalogue import Variant
from gencore.core.errors import InvalidProblemError
from gencore.testbed.operations import OPERATIONS, Call, call_of
from gencore.testbed.parameters import Sizes, format_sizes, parse_sizes

MAX_PROBLEMS = 10_000
_REMARKS = ("comment", "label", "name", "note", "remark")  # Any other unknown column may be a typo.


@dataclass(frozen=True)
class Workload:
    """A variant at one size."""

    variant: Variant
    sizes: Sizes

    @property
    def call(self) -> Call:
        """What to run."""
        return call_of(self.variant, self.sizes)

    @property
    def problem(self) -> str:
        """The sizes as text."""
        return format_sizes(OPERATIONS[self.variant.operation].parameters, self.sizes)

    def __str__(self) -> str:
        return f"{self.variant.name} {self.problem}"


def field_names(operation: str) -> list[str]:
    """An operation's flags, which are also the columns of its problem files."""
    return [*(p.name for p in OPERATIONS[operation].parameters), *Variant.keys(operation)]


def flag_of(name: str) -> str:
    """A field as the command line spells it."""
    return "--" + name.replace("_", "-")


def read_workloads(operation: str, flags: Mapping[str, str], file: Path | None) -> list[Workload]:
    """Each row of the file with each combination of the flags' values, all checked."""
    choices = {name: _choices(name, text.lower()) for name, text in flags.items()}
    rows = [("", {})] if file is None else list(_rows(file, field_names(operation), flags))
    if (count := len(rows) * math.prod(map(len, choices.values()))) > MAX_PROBLEMS:
        raise InvalidProblemError(
            f"That makes {count:,} problems, and the limit is {MAX_PROBLEMS:,}. Use larger steps."
        )
    workloads = []
    for (where, row), values in itertools.product(rows, itertools.product(*choices.values())):
        try:
            workloads.append(_workload(operation, dict(zip(choices, values, strict=True)) | row))
        except InvalidProblemError as error:
            name, _, rest = str(error).partition(" ")  # Messages about a field begin with it.
            if name in flags or (name in field_names(operation) and not where):
                raise InvalidProblemError(f"{flag_of(name)} {rest}") from None
            raise InvalidProblemError(f"{where}{error}") from None
    return workloads


def _workload(operation: str, fields: Mapping[str, str]) -> Workload:
    texts = {name: text for name, text in fields.items() if name not in Variant.keys(operation)}
    sizes = parse_sizes(OPERATIONS[operation].parameters, texts)
    workload = Workload(Variant.of(operation, fields), sizes)
    workload.call.validate()
    return workload


def _choices(name: str, text: str) -> list[str]:
    """`64,512:2048:512` is 64, 512, 1024, 1536 and 2048."""
    choices: list[str] = []
    for item in map(str.strip, text.split(",")):
        if re.fullmatch(r"0[0-9]{2}", item):
            raise InvalidProblemError(
                f"{flag_of(name)} {text}: a comma separates values. Leave it out of a number."
            )
        choices += map(str, _range(name, item)) if ":" in item else [item]
    return choices


def _range(name: str, text: str) -> range:
    match = re.fullmatch(r"([0-9]{1,18}):([0-9]{1,18})(?::([0-9]{1,18}))?", text)
    first, last, step = map(int, match.groups("1")) if match else (0, 0, 0)
    if first > last or not step:
        raise InvalidProblemError(
            f"{flag_of(name)} {text} is not a range. Write FIRST:LAST:STEP, as in 512:8192:512, "
            "with FIRST at most LAST and STEP at least 1."
        )
    if (last - first) // step >= MAX_PROBLEMS:
        raise InvalidProblemError(
            f"{flag_of(name)} {text} has more than {MAX_PROBLEMS:,} values. Use a larger step."
        )
    return range(first, last + 1, step)


def _rows(
    file: Path, known: list[str], flags: Mapping[str, str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place and its cells that are not empty."""
    (where, header), *rows = _lines(file) or [("", [])]
    if not rows:
        raise InvalidProblemError(
            f"{file} has no problems. It needs a header such as {','.join(known[:3])}, then rows."
        )
    names = [re.sub(r"[ -]", "_", cell) for cell in header]
    remarks = [name for name in names if name.removesuffix("s") in _REMARKS]
    for name in (name for name in names if name and name not in remarks):
        if name not in known:
            raise InvalidProblemError(
                f"{where}{name!r} is not a column. The first row names the columns, with commas "
                f"or semicolons between them, from among {', '.join(known)} and notes."
            )
        if name in flags or names.count(name) > 1:
            also = flag_of(name) if name in flags else "another column"
            raise InvalidProblemError(f"{where}{name} is given by {also} too. Remove one.")
    for where, cells in rows:
        row = [(name, cell) for name, cell in itertools.zip_longest(names, cells) if cell]
        if stray := [cell for name, cell in row if not name]:
            raise InvalidProblemError(
                f"{where}{stray[0]!r} is under no column's name. Remove it, or name its column."
            )
        if len(cells) < len(names) and any(names[len(cells) :]):
            raise InvalidProblemError(
                f"{where}it has {len(cells)} cells, but the header has {len(names)}. Add the rest."
            )
        yield where, {name: cell for name, cell in row if name not in remarks}


def _lines(file: Path) -> list[tuple[str, list[str]]]:
    """The rows that are not empty, in lower case, each with the start of a message about it."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InvalidProblemError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InvalidProblemError(f'{file} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    delimiter = ";" if ";" in text.lstrip().partition("\n")[0] else ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip().lower() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InvalidProblemError(f"{file}, line {reader.line_num} is not CSV: {error}.") from None
    return [(f"{file}, line {number}: ", cells) for number, cells in rows if any(cells)]
