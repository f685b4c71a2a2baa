"""`gencore profile`."""

import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from gencore.catalogue import Instance, read_instances, select
from gencore.cli import options
from gencore.cli.compiling import compile_all
from gencore.cli.terminal import INTERRUPTED, counted, progress_bar, say, show_table
from gencore.core.arithmetic import ceil_div
from gencore.core.errors import UnsupportedError
from gencore.kernel.config import Config
from gencore.kernel.launch import Kernel
from gencore.profiler import report, table
from gencore.profiler.measurement import DEFAULT, Entry, Measurement, applicable, measure, ranked
from gencore.profiler.problems import Workload
from gencore.profiler.report import Ranking, figure
from gencore.reference.fills import Data
from gencore.testbed import files
from gencore.testbed.cases import Case
from gencore.testbed.pools import Pool, core_count, open_pool
from gencore.testbed.trial import STATUSES, Outcome
from gencore.testbed.workers import Crash


def profile(
    workloads: Sequence[Workload],
    pattern: Annotated[str, typer.Option(metavar="GLOB", help="Only these instances.")] = "*",
    timing: Annotated[bool, typer.Option(help="Without it, only verify.")] = True,
    data: Annotated[Data, typer.Option(help="How to fill the inputs.")] = "normal",
    csv: options.Csv = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report.")] = None,
    device: options.Device = None,
    instances: options.Instances = None,
    failures: options.Failures = options.FAILURES,
    shard: options.Shard = "1/1",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.TIMEOUT_SECONDS,
    scheduler: options.Scheduler = None,
) -> None:
    """Verify, time and rank every instance that applies to each problem."""
    catalogue = select(read_instances(instances), pattern)
    operation = workloads[0].variant.operation
    fields = [
        [
            Entry(number, workload, Case(instance, workload.sizes, data))
            for instance in (Instance(workload.variant, Config()), *applicable(workload, catalogue))
        ]
        for number, workload in options.share(list(enumerate(workloads, 1)), shard)
    ]
    files.require_new(csv, html)
    expected = {field[0].number: len(field) for field in fields}
    finished: dict[int, list[Measurement]] = defaultdict(list)

    with open_pool(device, "cuda", timeout, scheduler) as pool:
        machine, cores = pool.machine, jobs or core_count()
        timed = timing and not machine.is_emulator
        say(
            f"{'Profiling' if timed else 'Verifying, without timing,'} "
            f"{counted(sum(expected.values()), 'candidate')} for "
            f"{counted(len(fields), 'problem')} on {machine}."
        )
        try:
            if scheduler is None:
                compile_all(_kernels(fields, machine.target.arch), cores)
            with files.appending(csv, table.columns(operation)) as append:
                for measurement in _run(pool, fields, cores, timed, failures):
                    append(table.row(measurement, machine.name))
                    number = measurement.entry.number
                    finished[number].append(measurement)
                    if len(finished[number]) == expected[number]:
                        _show(ranked(finished[number]))
        except KeyboardInterrupt:
            for number, field in finished.items():
                if len(field) < expected[number]:
                    _show(ranked(field))
            say("Interrupted. What had finished is kept.")

    measurements = [measurement for field in finished.values() for measurement in field]
    if html:
        with html.open("x", encoding="utf-8") as file:
            file.write(report.html(measurements, operation, machine.name))
    counts = Counter(measurement.outcome.status for measurement in measurements)
    say("\n" + ", ".join(f"{counts[status]:,} {status}" for status in STATUSES) + f" on {machine}.")
    served = [_conclude(ranking) for ranking in report.rankings(measurements)]
    if len(measurements) < sum(expected.values()):
        raise typer.Exit(INTERRUPTED)
    raise typer.Exit(0 if counts["passed"] and not counts["failed"] and all(served) else 1)


def _kernels(fields: Sequence[Sequence[Entry]], arch: str) -> Iterator[Kernel]:
    for case in (entry.case for field in fields for entry in field):
        with contextlib.suppress(UnsupportedError):  # Its worker reports that.
            plan = case.call.plan(case.config, arch=arch)
            yield from (launch.kernel for launch in plan.built.program.launches)


def _run(
    pool: Pool, fields: Sequence[Sequence[Entry]], cores: int, timed: bool, failures: Path
) -> Iterator[Measurement]:
    """A GPU that is timed runs one thing at a time. Spare GPUs share a problem's candidates."""
    devices = len(pool.machine.devices)
    parts = ceil_div(devices, len(fields))
    groups = [field[part::parts] for field in fields for part in range(parts)]
    run = functools.partial(measure, timed=timed, failures=failures)
    with progress_bar("Running", sum(map(len, groups))) as advance:
        for entry, result in pool.run(run, groups, devices if timed else max(cores, devices)):
            if isinstance(result, Crash):
                yield Measurement(entry, Outcome("failed", result.reason))
            else:
                yield result
            advance()


def _show(measurements: Sequence[Measurement]) -> None:
    first = measurements[0]
    say(f"\nProblem {first.entry.number}: {first.entry.workload}", "bold")
    columns = ["candidate", "verdict", "slices"]
    columns += ["us", "TFLOP/s", "GB/s", "roofline"] if first.microseconds else []
    rows = (
        [
            m.entry.name,
            m.outcome.status,
            m.config.split_k if m.config else "",
            *map(figure, (m.microseconds, m.tflops, m.gbps)),
            figure(m.roofline_share, "%"),
        ][: len(columns)]
        for m in measurements
    )
    show_table(columns, rows, left=2)
    reasons = {m.outcome.reason: m for m in reversed(measurements) if m.outcome.reason}
    for reason, m in reasons.items():
        status = m.outcome.status
        say(f"{m.entry.name} {status}: {reason}", "red" if status == "failed" else "yellow")


def _conclude(ranking: Ranking) -> bool:
    """Prints a problem's last line. False if the device can hold it, yet no instance ran."""
    best, workload = ranking.best, ranking.best.entry.workload
    ran = [m.entry.name for m in ranking.measurements if m.outcome.status != "skipped"]
    if not ran:
        say(f"Skipped {workload}: {best.outcome.reason}", "yellow")
    elif ran == [DEFAULT]:
        say(f"No instance ran for {workload}.", "red")
    elif best.microseconds:
        say(
            f"Best for {workload}: {best.entry.name}, {figure(best.microseconds)} us, "
            f"{figure(best.tflops)} TFLOP/s; config=gencore.{best.config}",
            "bold",
        )
    else:
        say(f"{ranking.count('passed')} of {len(ran)} passed for {workload}.")
    return ran != [DEFAULT]
