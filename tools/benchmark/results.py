"""What was measured, and the CSV file that keeps it."""

import csv
import io
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from gencore.core.errors import UnsupportedError
from gencore.kernel.config import Config

from .rows import Row, UsageError

FORMAT_VERSION = "1"


@dataclass(frozen=True)
class Result:
    """One configuration on one row. A figure that was not measured is None."""

    suite: str
    row: str
    config: str  # Empty for the default.
    status: str  # "ok", "wrong", "unsupported" or "failed".
    floor_us: float
    listed_us: float | None
    gencore_us: float | None = None
    peer_us: float | None = None
    error: float | None = None
    peer_error: float | None = None
    peer: str = ""
    device: str = ""
    note: str = ""

    @classmethod
    def of(cls, row: Row, config: Config | None, status: str, **measured: Any) -> Self:
        return cls(*key_of(row, config), status, row.floor_us, row.listed_us, **measured)

    @classmethod
    def of_error(cls, row: Row, config: Config | None, error: Exception, blame: str = "") -> Self:
        status = "unsupported" if isinstance(error, UnsupportedError) else "failed"
        note = " ".join(f"{blame} {type(error).__name__}: {error}".split())
        return cls.of(row, config, status, note=note)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.suite, self.row, self.config

    @property
    def ratio(self) -> float | None:
        """The peer's time over gencore's."""
        return self.peer_us / self.gencore_us if self.peer_us and self.gencore_us else None

    @property
    def floor_share(self) -> float | None:
        return self.floor_us / self.gencore_us if self.gencore_us else None


_FIELDS = [field.name for field in fields(Result)]
_COLUMNS = [*_FIELDS, "ratio", "floor_share"]


def key_of(row: Row, config: Config | None) -> tuple[str, str, str]:
    return row.suite, str(row), "" if config is None else repr(config)


def append_result(path: Path, result: Result) -> None:
    """Adds a line, after the header if the file is new."""
    values = (getattr(result, name) for name in _COLUMNS)
    with path.open("a", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        if not file.tell():
            writer.writerow(["version", *_COLUMNS])
        writer.writerow(
            [FORMAT_VERSION, *(f"{v:.6g}" if isinstance(v, float) else v for v in values)]
        )


def read_results(path: Path) -> list[Result]:
    """The latest result for each row and configuration."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = csv.DictReader(io.StringIO(text), restval="")
    results = {}
    for line in lines:
        try:
            if line["version"] != FORMAT_VERSION:
                raise ValueError
            result = Result(**{name: _parse(name, line[name]) for name in _FIELDS})
        except (KeyError, ValueError):
            raise UsageError(
                f"Line {lines.line_num} of {path} is not a benchmark result of version "
                f"{FORMAT_VERSION}. Remove it, or name another file."
            ) from None
        results[result.key] = result
    return list(results.values())


def _parse(name: str, text: str) -> Any:
    if not name.endswith(("_us", "error")):
        return text
    return float(text) if text or name == "floor_us" else None
