"""`gencore tune`."""

import time
from collections import Counter
from collections.abc import Sequence

import typer

from gencore.cli import options
from gencore.cli.terminal import INTERRUPTED, counted, progress_bar, say, show_table
from gencore.core.errors import UnsupportedError
from gencore.profiler.problems import Workload
from gencore.profiler.report import figure
from gencore.testbed.pools import open_pool
from gencore.testbed.workers import Crash
from gencore.tuning import store
from gencore.tuning.search import Tuning

_SHOWN = 8


def tune(
    workloads: Sequence[Workload],
    device: options.Device = None,
    shard: options.Shard = "1/1",
    timeout: options.Timeout = options.TIMEOUT_SECONDS,
    scheduler: options.Scheduler = None,
) -> None:
    """Search each problem's legal configurations, and remember the fastest right one."""
    start, counts = time.perf_counter(), Counter[str]()
    groups = [[workload] for workload in options.share(workloads, shard)]
    with open_pool(device, "cuda", timeout, scheduler) as pool:
        machine = pool.machine
        say(f"Tuning {counted(len(groups), 'problem')} on {machine}, into {store.directory()}.")
        conclusions = []
        try:
            with progress_bar("Tuning", len(groups)) as advance:
                for workload, result in pool.run(tune_workload, groups, len(machine.devices)):
                    status, conclusion = _report(workload, result)
                    counts[status] += 1
                    conclusions.append(conclusion)
                    advance()
        except KeyboardInterrupt:
            say("Interrupted. The winners so far are stored.")
    tally = ", ".join(f"{counts[status]} {status}" for status in ("tuned", "failed", "skipped"))
    say(
        "\n".join([f"\n{tally} on {machine} in {time.perf_counter() - start:.1f} s.", *conclusions])
    )
    if len(conclusions) < len(groups):
        raise typer.Exit(INTERRUPTED)
    raise typer.Exit(0 if counts["tuned"] and not counts["failed"] else 1)


def tune_workload(workload: Workload, device: str) -> Tuning | str:
    """Runs in a worker, maybe on another machine, so it stores nothing. Text explains a skip."""
    try:
        tunings = workload.call.plan(None, device=device).search()
    except UnsupportedError as error:
        return str(error)
    return tunings[0] if tunings else "It multiplies nothing, so there is nothing to tune."


def _report(workload: Workload, result: Tuning | str | Crash) -> tuple[str, str]:
    """Stores and shows a result. Returns its status and its line of the summary."""
    if isinstance(result, Crash):
        return "failed", f"Failed {workload}: {result.reason}"
    if isinstance(result, str):
        return "skipped", f"Skipped {workload}: {result}"
    result.remember()
    winner, untuned = result.winner, result.untuned
    say(f"\n{workload}: {counted(len(result.candidates), 'configuration')}", "bold")
    shown = [
        c for i, c in enumerate(result.candidates) if i < _SHOWN or c.rejection or c == untuned
    ]
    notes = {untuned.config: "the cost model's", winner.config: "winner"}
    rows = (
        [
            "_".join(c.config.words),
            c.rejection or notes.get(c.config, ""),
            figure(c.microseconds),
        ]
        for c in shown
    )
    show_table(["configuration", "", "us"], rows, left=2)
    timed = ""
    if winner.microseconds and untuned.microseconds:
        gain = untuned.microseconds / winner.microseconds
        timed = f"{figure(winner.microseconds)} us, {gain:.2f}x the cost model's choice; "
    return "tuned", f"Best for {workload}: {timed}config=gencore.{winner.config}"
