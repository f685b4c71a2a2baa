"""`gencore verify`."""

import functools
import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from gencore.catalogue import Instance, read_instances, select
from gencore.cli import options
from gencore.cli.terminal import INTERRUPTED, counted, progress_bar, say, show_table
from gencore.core.errors import InvalidProblemError
from gencore.reference.fills import Data
from gencore.runtime.cache import publish
from gencore.testbed import files, results
from gencore.testbed.cases import Case, Depth, quick_sample, sweep
from gencore.testbed.operations import OPERATIONS
from gencore.testbed.parameters import parse_sizes, split_pairs
from gencore.testbed.pools import EMULATOR, Machine, Pool, core_count, open_pool
from gencore.testbed.results import Record
from gencore.testbed.trial import STATUSES, Outcome, run_case
from gencore.testbed.workers import Crash

_MANY_CASES = 1000


def verify(
    pattern: options.Pattern = "*",
    quick: Annotated[bool, typer.Option("--quick", help="A sample, at small sizes.")] = False,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="Also exact, unaligned and repeated runs.")
    ] = False,
    problem: Annotated[
        str | None, typer.Option(help="One problem instead, such as 'm=64 n=64 k=128 beta=2'.")
    ] = None,
    data: Annotated[Data | None, typer.Option(help="How to fill the inputs of every case.")] = None,
    split_k: Annotated[int | None, typer.Option(min=1, help="Slices of K in every case.")] = None,
    runs: Annotated[int | None, typer.Option(min=1, help="Runs of each case, to agree.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the random inputs.")] = 0,
    device: options.Device = None,
    instances: options.Instances = None,
    failures: options.Failures = options.FAILURES,
    csv: options.Csv = None,
    resume: Annotated[bool, typer.Option("--resume", help="Skip what --csv has.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    shard: options.Shard = "1/1",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.TIMEOUT_SECONDS,
    scheduler: options.Scheduler = None,
) -> None:
    """Run instances against the host reference: on the GPU, or without one on the emulator."""
    start = time.perf_counter()
    if quick + exhaustive + (problem is not None) > 1:
        raise InvalidProblemError("Give only one of --quick, --exhaustive and --problem.")
    depth: Depth = "quick" if quick else "exhaustive" if exhaustive else "standard"
    chosen = select(read_instances(instances), pattern)
    chosen = [*options.share(quick_sample(chosen) if quick else chosen, shard)]
    _check_files(csv, junit, resume)

    with open_pool(device, EMULATOR, timeout, scheduler) as pool:
        machine = pool.machine
        given = {"data": data, "split_k": split_k, "runs": runs, "seed": seed}
        changes = {name: value for name, value in given.items() if value}
        groups = [_cases(instance, problem, depth, machine, changes) for instance in chosen]
        command = functools.partial(_command, machine, instances)
        earlier = results.resume(csv, machine.name) if csv and csv.exists() else {}
        cases = [case for group in groups for case in group]
        records = [
            Record(c, earlier[command(c)], command(c)) for c in cases if command(c) in earlier
        ]
        say(
            f"Verifying on {machine}: {counted(len(cases), 'case')} of "
            f"{counted(len(chosen), 'instance')}{f', {len(records):,} done earlier' * resume}."
        )
        if machine.is_emulator and len(cases) > _MANY_CASES:
            say("That takes long on a CPU. --quick or a pattern makes it shorter.")
        for record in records:
            _report_failure(record)
        waiting = ([case for case in group if command(case) not in earlier] for group in groups)
        try:
            with files.appending(csv, results.COLUMNS) as append:
                for case, outcome in _run(pool, [*filter(None, waiting)], jobs, failures):
                    records.append(Record(case, outcome, command(case)))
                    append(records[-1].row(machine.name))
                    _report_failure(records[-1])
        except KeyboardInterrupt:
            say("Interrupted." + " Add --resume to the same command to go on." * bool(csv))

    if junit:
        publish(junit, results.junit(records, machine.name))
    counts = _summarise(records)
    unfinished = len(cases) - len(records)
    succeeded = counts["passed"] and not counts["failed"] and not unfinished
    say(
        "Nothing ran: " * (counts["skipped"] == len(cases))
        + ", ".join(f"{counts[status]:,} {status}" for status in STATUSES)
        + f", {unfinished:,} not run" * bool(unfinished)
        + f" on {machine} in {time.perf_counter() - start:.0f} s.",
        "bold green" if succeeded else "bold red",
    )
    raise typer.Exit(0 if succeeded else INTERRUPTED if unfinished else 1)


def _check_files(csv: Path | None, junit: Path | None, resume: bool) -> None:
    if resume and csv is None:
        raise InvalidProblemError("--resume needs --csv FILE, where the finished cases are.")
    files.require_new(
        None if resume and csv and csv.exists() else csv,
        None if resume and junit and results.is_our_junit(junit) else junit,
        advice="Choose another name, or add --resume to go on with the run that wrote it.",
    )


def _cases(
    instance: Instance, problem: str | None, depth: Depth, machine: Machine, changes: dict[str, Any]
) -> list[Case]:
    if problem is None:
        cases = sweep(instance, depth, machine)
    else:
        parameters = OPERATIONS[instance.variant.operation].parameters
        try:
            cases = [Case(instance, parse_sizes(parameters, split_pairs(problem)))]
            cases[0].call.validate()
        except InvalidProblemError as error:
            raise InvalidProblemError(f"--problem does not suit {instance.name}: {error}") from None
    changed = (replace(case, **changes) for case in cases)
    return list({case.options: case for case in changed}.values())


def _command(machine: Machine, instances: Path | None, case: Case) -> str:
    words = ["--device", EMULATOR if machine.is_emulator else "cuda"]
    words += ["--instances", str(instances)] if instances else []
    return f"gencore verify {case.instance.name} {case.options} {shlex.join(words)}"


def _run(
    pool: Pool, groups: Sequence[Sequence[Case]], jobs: int | None, failures: Path
) -> Iterator[tuple[Case, Outcome]]:
    run = functools.partial(run_case, failures=failures)
    with progress_bar("Verifying", sum(map(len, groups))) as advance:
        for case, result in pool.run(run, groups, jobs or core_count()):
            yield case, Outcome("failed", result.reason) if isinstance(result, Crash) else result
            advance()


def _report_failure(record: Record) -> None:
    if record.outcome.status == "failed":
        say(f"FAILED {record.case.instance.name}: {record.outcome.reason}", "red")
        say(f"  {record.command}")


def _summarise(records: Sequence[Record]) -> Counter[str]:
    """Prints a table, and why cases were skipped. Returns the count of each status."""
    rows: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in records:
        variant, config = record.case.instance.variant, record.case.instance.config
        rows[variant.operation, variant.dtypes[0].name, config.kernel or "any"].append(record)
    show_table(
        ["operation", "type", "kernel", "instances", *STATUSES, "worst error"],
        ([*key, *_figures(group)] for key, group in sorted(rows.items())),
        left=3,
    )
    skips = Counter(r.outcome.reason for r in records if r.outcome.status == "skipped")
    for reason, count in skips.most_common(5):
        say(f"Skipped {counted(count, 'case')}: {reason}", "yellow")
    return Counter(record.outcome.status for record in records)


def _figures(records: Sequence[Record]) -> list[object]:
    counts: Counter[str] = Counter(record.outcome.status for record in records)
    errors = [m.relative_frobenius for record in records if (m := record.outcome.metrics)]
    return [
        len({record.case.instance.name for record in records}),
        *(counts[status] for status in STATUSES),
        f"{max(errors):.1e}" if errors else "",
    ]
