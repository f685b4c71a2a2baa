"""Results as lines of text."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

from .results import Result
from .rows import Row

TARGETS = Path(__file__).with_name("targets.csv")
HEADER = (
    f"{'suite':12} {'gencore us':>10} {'peer us':>9} {'listed':>8} {'ratio':>6} {'floor':>5} "
    f"{'error':>7}  row [peer]"
)


def result_line(result: Result) -> str:
    name = f"{result.row} {result.config}".strip()
    if result.ratio is None:
        return f"{result.suite:12} {result.status.upper():>50}  {name}: {result.note[:300]}"
    listed = f"{result.listed_us:.1f}" if result.listed_us else "-"
    return (
        f"{result.suite:12} {result.gencore_us:10.1f} {result.peer_us:9.1f} {listed:>8} "
        f"{result.ratio:6.2f} {result.floor_share:5.0%} {result.error:7.0e}  {name} [{result.peer}]"
    )


def read_targets() -> dict[str, dict[str, float]]:
    """For each suite, the mean ratio that each level asks for, lowest first."""
    with TARGETS.open(newline="") as file:
        lines = {line.pop("suite"): line for line in csv.DictReader(file)}
    return {suite: {k: float(v) for k, v in line.items()} for suite, line in lines.items()}


def suite_lines(results: Sequence[Result], rows: Sequence[Row]) -> Iterator[str]:
    """Each suite's geometric mean. It reaches a level only if all its `rows` ran and were right."""
    yield "suite           rows   mean  worst  first target   goal  reached"
    counts = Counter(row.suite for row in rows)
    for suite, levels in read_targets().items():
        own = [result for result in results if result.suite == suite and not result.config]
        if not own:
            continue
        ratios = [result.ratio for result in own if result.ratio]
        figures, reached = f"{'-':>6} {'-':>6}", "incomplete"
        if ratios:
            mean = geometric_mean(ratios)
            figures = f"{mean:6.3f} {min(ratios):6.2f}"
            if len(ratios) == counts[suite]:
                reached = ["none", *(name for name, level in levels.items() if mean >= level)][-1]
        wanted = " ".join(f"{level:6.2f}" for level in levels.values())
        yield f"{suite:12} {len(ratios):3}/{counts[suite]:<3} {figures} {wanted}  {reached}"


def winner_lines(results: Sequence[Result]) -> Iterator[str]:
    """Each row's fastest configuration, and how much slower the default is."""
    by_row: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for result in results:
        if result.ratio:
            by_row[result.row][result.config] = result.ratio
    gaps = []
    for row, ratios in by_row.items():
        best = max(ratios, key=ratios.__getitem__)
        default = f", the default {ratios['']:.2f}x" if best and "" in ratios else ""
        yield f"{row}: {best or 'the default'} is {ratios[best]:.2f}x the peer{default}"
        gaps += [ratios[best] / ratios[""]] if "" in ratios else []
    if gaps:
        yield f"The default takes {geometric_mean(gaps):.3f}x the best time (rows: {len(gaps)})."
