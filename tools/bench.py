"""Benchmarks gencore beside its fastest peers. docs/benchmarks.md describes the method."""

import argparse
import sys
import time
import tomllib
from collections.abc import Iterable
from pathlib import Path

from benchmark import report, runner
from benchmark.calls import legal_configs
from benchmark.compiling import compile_lines
from benchmark.results import Result, append_result, key_of, read_results
from benchmark.rows import Row, UsageError, contiguous, listed_rows, select
from benchmark.shapes import generated_rows

import gencore as gc
from gencore.kernel.target import TARGETS
from gencore.tuning.timing import DEFAULT_SECONDS

MODES = {
    "run": "check and time each row beside its peer",
    "configs": "the same for many configurations of each row",
    "report": "print the results in --csv again",
    "list": "print the rows",
    "compile": "compile time of the rows' kernels",
    "host": "host time of a repeated call",
    "libraries": "a repeated call on CuPy, JAX and NumPy arrays",
    "startup": "import time and the first call",
    "pointwise": "bandwidth of bias and ReLU",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    modes = "; ".join(f"{name}: {text}" for name, text in MODES.items())
    add("mode", nargs="?", default="run", choices=MODES, help=modes)
    add("-s", "--suite", action="append", default=[], help="only these suites, with commas between")
    add("-k", "--match", action="append", default=[], help="only rows with all these words")
    add("--shapes", type=count, metavar="N", help="N generated rows in place of the listed ones")
    add("--seed", type=int, default=0, help="of the generated rows")
    add("--nchw", action="store_true", help="only the 2D convolutions, made contiguous")
    add("--csv", type=Path, metavar="FILE", help="add each result to this new file")
    add("--resume", action="store_true", help="skip what --csv holds with status ok")
    add("--seconds", type=seconds, help="time for each contender on a row")
    add("--best", type=count, metavar="N", help="configs: only the cost model's first N")
    add("--pin", type=config, metavar="FIELDS", help="""such as 'kernel="multistage", stages=4'""")
    add("--arch", default="sm_90a", choices=TARGETS, help="the GPU's, to compile ahead for")
    return parser.parse_args()


def count(text: str) -> int:
    if not 1 <= int(text) <= 10_000:
        raise argparse.ArgumentTypeError(f"{text} is not from 1 to 10000")
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 60:
        raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most 60")
    return float(text)


def config(text: str) -> gc.Config:
    try:
        return gc.Config(**tomllib.loads(f"fields = {{{text}}}")["fields"])
    except (TypeError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not TOML for a Config: {error}") from None


def earlier_results(options: argparse.Namespace) -> list[Result]:
    if options.csv is None:
        if options.resume or options.mode == "report":
            raise UsageError("Name the file of results with --csv.")
        return []
    if options.mode != "report":
        options.csv.touch()  # Fails now if it ever would.
        if options.csv.stat().st_size and not options.resume:
            raise UsageError(f"{options.csv} exists. Add --resume, or name a new file.")
    return read_results(options.csv)


def configs_of(row: Row, options: argparse.Namespace) -> runner.Configs:
    if options.mode != "configs":
        return [options.pin]
    try:
        return [None, *legal_configs(row, options.pin, options.arch)[: options.best]]
    except gc.Error:
        return [options.pin]  # Running it reports the reason.


def benchmark(rows: list[Row], whole: list[Row], options: argparse.Namespace) -> bool:
    """Prints and stores results as they come. Returns whether all are ok."""
    start, names = time.perf_counter(), set(map(str, rows))
    results = {r.key: r for r in earlier_results(options) if r.row in names}
    print(report.HEADER)
    if options.mode == "report":
        show(map(report.result_line, results.values()))
    else:
        done = {key for key, result in results.items() if result.status == "ok"}
        work = {
            row: [c for c in configs_of(row, options) if key_of(row, c) not in done] for row in rows
        }
        each = options.seconds or DEFAULT_SECONDS / (5 if options.mode == "configs" else 1)
        for result in runner.run({row: c for row, c in work.items() if c}, each, options.arch):
            results[result.key] = result
            show([report.result_line(result)])
            if options.csv:
                append_result(options.csv, result)
        print(f"{len(rows)} rows in {time.perf_counter() - start:.0f} s")
    found = list(results.values())
    swept = any(result.config for result in found)
    show(["", *(report.winner_lines(found) if swept else report.suite_lines(found, whole))])
    return all(result.status == "ok" for result in found)


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, flush=True)


def main() -> int:
    options = parse_arguments()
    whole = generated_rows(options.shapes, options.seed) if options.shapes else listed_rows()
    whole = contiguous(whole) if options.nchw else whole
    rows = select(whole, [s for names in options.suite for s in names.split(",")], options.match)
    if options.mode in ("run", "configs", "report"):
        return 0 if benchmark(rows, whole, options) else 1
    if options.mode == "list":
        show(f"{row.suite:12} {row} [{row.peer}]" for row in rows)
    elif options.mode == "compile":
        show(compile_lines(rows, options.arch))
    else:
        from benchmark import overheads  # Imports PyTorch, which the modes above leave to workers.

        show(getattr(overheads, f"{options.mode}_lines")())
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (UsageError, OSError, gc.Error) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
