"""The HTML report: one file, with no scripts and nothing fetched."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2

from gencore.profiler.chart import Axis
from gencore.profiler.measurement import DEFAULT, Measurement, ranked
from gencore.profiler.roofline import Roofline

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 520, 12, 270  # Of a plot's area, in pixels.
_MAX_PROBLEM_TICKS = 16


@dataclass(frozen=True)
class Ranking:
    """The measurements of one problem, the fastest first."""

    measurements: Sequence[Measurement]

    @property
    def best(self) -> Measurement:
        """The fastest, if any was timed."""
        return self.measurements[0]

    @property
    def default(self) -> Measurement | None:
        """What a call with no `config` runs, if it was timed."""
        timed = (m for m in self.measurements if m.microseconds)
        return next((m for m in timed if m.entry.name == DEFAULT), None)

    def count(self, status: str) -> int:
        """How many candidates ended so."""
        return sum(m.outcome.status == status for m in self.measurements)


def rankings(measurements: Sequence[Measurement]) -> list[Ranking]:
    """One for each problem, in the problems' order."""
    ordered = sorted(measurements, key=lambda m: m.entry.number)
    groups = itertools.groupby(ordered, key=lambda m: m.entry.number)
    return [Ranking(ranked(list(group))) for _, group in groups]


def html(measurements: Sequence[Measurement], operation: str, device: str) -> str:
    """The page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gencore", "templates/report"),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = figure
    problems = rankings(measurements)
    timed = [ranking for ranking in problems if ranking.best.microseconds]
    return environment.get_template("profile.html.j2").render(
        operation=operation,
        device=device,
        problems=problems,
        timed=timed,
        plots=_plots(timed) if timed else None,
    )


def figure(value: float | None, unit: str = "") -> str:
    """Three digits or more, and no exponent. None is left blank."""
    if value is None:
        return ""
    if unit == "%":
        return f"{value:.0%}"
    decimals = 0 if value >= 1000 else 1 if value >= 10 else 2 if value >= 1 else 4
    return f"{value:,.{decimals}f}{unit}"


def _plots(timed: Sequence[Ranking]) -> dict[str, object]:
    best = [ranking.best for ranking in timed]
    rates = [m.tflops or 0 for m in best]
    roofs = list(dict.fromkeys(m.roofline for m in best if m.roofline))
    peaks = [roof.flops_per_second / 1e12 for roof in roofs]
    ridges = [roof.flops_per_second / roof.bytes_per_second for roof in roofs]
    intensity = Axis.log([*(m.flops / m.size_bytes for m in best), *ridges], _LEFT, _RIGHT)
    starts = [intensity.ticks[0] * roof.bytes_per_second / 1e12 for roof in roofs]
    log_rate = Axis.log([*rates, *peaks, *starts], _BOTTOM, _TOP)

    def outline(roof: Roofline, ridge: float) -> str:
        corners = (intensity.ticks[0], ridge, intensity.ticks[-1])
        heights = (min(x, ridge) * roof.bytes_per_second / 1e12 for x in corners)
        points = zip(map(intensity, corners), map(log_rate, heights), strict=True)
        return " ".join(f"{x},{y}" for x, y in points)

    last = best[-1].entry.number
    first = best[0].entry.number
    return {
        "number": Axis((first - 0.5, last + 0.5), _LEFT, _RIGHT),
        "numbers": range(first, last + 1, (last - first) // _MAX_PROBLEM_TICKS + 1),
        "rate": Axis.linear(max(rates), _BOTTOM, _TOP),
        "intensity": intensity,
        "log_rate": log_rate,
        "roofs": list(map(outline, roofs, ridges)),
    }
