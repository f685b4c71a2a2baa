"""Rewrites the tables and the chart of docs/performance.md from one whole run of tools/bench.py.

python tools/publish.py RESULTS.csv
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import jinja2
from benchmark.report import read_targets
from benchmark.results import Result, read_results
from benchmark.rows import listed_rows

from gencore.profiler.chart import Axis

DOCS = Path(__file__).parents[1] / "docs"
CHART = Path(__file__).with_name("benchmark") / "chart.svg.j2"
Suites = dict[str, list[Result]]


def ratios(results: list[Result]) -> list[float]:
    return [result.ratio for result in results if result.ratio]


def summary(suites: Suites) -> Iterator[str]:
    yield "| Suite | Rows | Mean | Worst | Best | Target |\n|---|---|---|---|---|---|"
    for suite, levels in read_targets().items():
        own = ratios(suites[suite])
        figures = (geometric_mean(own), min(own), max(own), levels["target"])
        yield f"| `{suite}` | {len(own)} | {' | '.join(f'{each:.2f}' for each in figures)} |"


def rows(suites: Suites) -> Iterator[str]:
    for suite, results in suites.items():
        yield f"\n### {suite}\n"
        yield "| Row | gencore, us | Peer | Peer, us | Ratio | Floor |\n|---|---|---|---|---|---|"
        for each in results:
            yield (
                f"| {each.row} | {each.gencore_us:.1f} | {each.peer} | {each.peer_us:.1f} | "
                f"{each.ratio:.2f} | {each.floor_share:.0%} |"
            )


def main(path: Path) -> None:
    measured = {result.key: result for result in read_results(path) if result.ratio}
    suites: Suites = {}
    for row in listed_rows():
        if (row.suite, str(row), "") not in measured:
            sys.exit(f"{path} has no time for {row}. Complete it with tools/bench.py --resume.")
        suites.setdefault(row.suite, []).append(measured[row.suite, str(row), ""])

    page = DOCS / "performance.md"
    text = page.read_text(encoding="utf-8")
    for table in (summary, rows):
        mark = f"<!-- {table.__name__} -->"
        body = "\n".join(table(suites)).strip()
        text = re.sub(f"{mark}.*{mark}", f"{mark}\n{body}\n{mark}", text, flags=re.S)
    page.write_text(text, encoding="utf-8")

    marks = {suite: (ratios(own), geometric_mean(ratios(own))) for suite, own in suites.items()}
    axis = Axis.log(ratios([*measured.values()]), 120, 700)
    template = jinja2.Template(CHART.read_text(encoding="utf-8"), trim_blocks=True, autoescape=True)
    (DOCS / "performance.svg").write_text(template.render(marks=marks, x=axis), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
