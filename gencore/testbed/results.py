"""A sweep's results as CSV, which a later run can resume from, and as JUnit XML."""

import csv
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast
from xml.etree import ElementTree

from gencore.core.errors import InvalidProblemError
from gencore.testbed.cases import Case
from gencore.testbed.files import Row
from gencore.testbed.trial import STATUSES, Outcome, Status

VERSION = 1
_METRICS = ("relative_frobenius", "max_absolute", "max_relative", "max_ulps", "bound_share")
COLUMNS = ("version", "device", "instance", "status", *_METRICS, "seconds", "reason", "command")
_SUITE = "gencore verify"


@dataclass(frozen=True)
class Record:
    """A finished case."""

    case: Case
    outcome: Outcome
    command: str  # Runs this case alone.

    def row(self, device: str) -> Row:
        """Its line of the CSV file."""
        outcome = self.outcome
        metrics = [getattr(outcome.metrics, name, None) for name in _METRICS]
        before = (VERSION, device, self.case.instance.name, outcome.status)
        after = (outcome.seconds, outcome.reason, self.command)
        return dict(zip(COLUMNS, (*before, *metrics, *after), strict=True))


def resume(path: Path, device: str) -> dict[str, Outcome]:
    """The outcomes in an earlier run's file, by command. A line cut off by a kill is removed."""
    content = path.read_bytes()
    whole = content[: content.rfind(b"\n") + 1]
    reader = csv.DictReader(whole.decode("utf-8", "replace").splitlines())
    if content and tuple(reader.fieldnames or ()) != COLUMNS:
        raise InvalidProblemError(
            f"{path} is not as `gencore verify --csv` wrote it. Name another file."
        )
    outcomes = {}
    for row in reader:
        where = f"{path}, line {reader.line_num}"
        if (row["version"], row["device"]) != (str(VERSION), device):
            raise InvalidProblemError(
                f"{where} has version {row['version']} and device {row['device']}, but this run "
                f"has version {VERSION} and device {device}. Name another file."
            )
        try:
            if row["status"] not in STATUSES or row["command"] is None:
                raise ValueError
            status = cast(Status, row["status"])
            outcomes[row["command"]] = Outcome(status, row["reason"], None, float(row["seconds"]))
        except ValueError:
            raise InvalidProblemError(f"{where} is damaged. Remove that line.") from None
    os.truncate(path, len(whole))
    return outcomes


def is_our_junit(path: Path) -> bool:
    """Whether `junit` made this file."""
    try:
        return ElementTree.parse(path).getroot().get("name") == _SUITE
    except (OSError, ElementTree.ParseError):
        return False


def junit(records: Sequence[Record], device: str) -> bytes:
    """One test case for each record, grouped by instance."""
    counts = Counter(record.outcome.status for record in records)
    totals = {"tests": len(records), "failures": counts["failed"], "skipped": counts["skipped"]}
    root = ElementTree.Element("testsuites", name=_SUITE)
    suite = ElementTree.SubElement(
        root, "testsuite", {k: str(n) for k, n in totals.items()}, name=device
    )
    for record in records:
        case, outcome = record.case, record.outcome
        element = ElementTree.SubElement(
            suite,
            "testcase",
            classname=case.instance.name,
            name=case.options,
            time=f"{outcome.seconds:.3f}",
        )
        if outcome.status != "passed":
            tag = "failure" if outcome.status == "failed" else "skipped"
            message = re.sub(r"[\x00-\x1f]+", " ", outcome.reason)  # XML cannot hold these.
            ElementTree.SubElement(element, tag, message=message).text = record.command
    ElementTree.indent(root)
    return cast(bytes, ElementTree.tostring(root, "utf-8", xml_declaration=True))
