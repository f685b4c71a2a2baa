"""Runs compute-sanitizer over small problems that between them use every template. Needs Hopper.

    python tools/sanitize.py [memcheck] [racecheck] [synccheck] [-k TEXT] [-j JOBS]

Every input, output and intermediate has an allocation of exactly its size, so memcheck sees one
element past an edge. With memcheck, a run on buffers that are too short must be reported too.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from cuda.bindings import driver as cuda

import gencore as gc
from gencore.core.tensor import Buffer, channels_last, contiguous_strides
from gencore.execute.executable import Executable
from gencore.kernel.config import KernelName
from gencore.runtime.driver import check
from gencore.runtime.gpu import gpu
from gencore.runtime.nvrtc import compile_kernel

TOOLS = ("memcheck", "racecheck", "synccheck")
LARGE = "specialized fast"  # Smaller products do not take its route.
Problem = Callable[..., gc.Plan]
"""Takes `arch=` or nothing."""


def spec(dtype: str, *shape: int, order: Sequence[int] | None = None) -> gc.TensorSpec:
    return gc.TensorSpec(shape, dtype, contiguous_strides(shape, order))


def problem(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Problem:
    return partial(gc.plan, function, *args, **kwargs)


def product(
    dtype: str, m: int, n: int, k: int, then: Any = None, *others: Any, **options: Any
) -> Problem:
    """`then(a @ w.T, *others)`. Options are `precision` and the fields of a `Config`."""
    precision = options.pop("precision", None)

    def function(a: Any, w: Any, *others: Any) -> Any:
        sums = gc.gemm(a, w.T, precision=precision, config=gc.Config(**options))
        return then(sums, *others) if then else sums

    return problem(function, spec(dtype, m, k), spec(dtype, n, k), *others)


def matrix_problems() -> Iterator[tuple[str, Problem]]:
    half, full, bias = "float16", spec("float16", 264, 136), spec("float16", 136)
    drivers = {
        "fragments": (lambda sums, bias: gc.gelu(sums + bias), bias),
        "ahead": (gc.relu_backward, full),
        "totals": (lambda sums, x: (sums * x, gc.sum(sums, 0), gc.amax(sums, 1)), full),
        "rows": (lambda sums, x: sums + x, spec(half, 264, 136, order=(1, 0))),
    }
    for schedule, cluster in (("cooperative", (2, 1)), ("pingpong", (1, 2))):
        pins = {"schedule": schedule, "cluster": cluster, "stages": 2}
        for driver, epilogue in drivers.items():
            yield f"{schedule} {driver}", product(half, 264, 136, 328, *epilogue, **pins)
        # Planned for the emulator's three SMs, a small problem wraps the persistent loop.
        wrapping = product(half, 392, 136, 72, threadblock=(128, 64, 64), **pins)
        yield f"{schedule} many tiles", partial(wrapping, device="emulator")
    for kernel in ("specialized", "multistage"):
        config = gc.Config(kernel=kernel)
        for dtype in ("bfloat16", "int8", "float32", "complex64"):
            yield f"{kernel} odd {dtype}", product(dtype, 129, 67, 131, kernel=kernel)
        yield f"{kernel} tf32", product("float32", 129, 68, 260, kernel=kernel, precision="tf32")
        yield f"{kernel} split", product(half, 65, 72, 1096, kernel=kernel, split_k=5)
        a, b = spec("float8_e4m3fn", 129, 144), spec("float8_e4m3fn", 144, 72, order=(1, 0))
        scales = {"scale_a": spec("float32", 129), "scale_b": spec("float32", 72)}
        yield f"{kernel} scaled fp8", problem(gc.gemm, a, b, **scales, config=config)
        a, b = spec(half, 3, 72, 80, order=(0, 2, 1)), spec(half, 3, 80, 40)
        yield f"{kernel} batched tn", problem(gc.gemm, a, b, config=config)
        a, c = spec(half, 200, 72), spec(half, 200, 200)
        yield f"{kernel} syr2k", problem(gc.syr2k, a, a, c, out=c, config=config)
        yield f"{kernel} syrk full", problem(gc.syrk, a, fill="full", config=config)
    for dtype in ("float64", "complex128"):
        for kernel in ("specialized", "multistage"):
            yield f"{kernel} odd {dtype}", product(dtype, 129, 67, 131, kernel=kernel)
    for dtype, depth in (("float32", 32), ("complex64", 16)):
        halved = {"threadblock": (64, 32, 2 * depth), "warp": (64, 32, depth), "split_k": 1}
        yield f"split {dtype}", product(dtype, 129, 68, 328, kernel="split", **halved)
    yield "streamed", product(half, 129, 72, 1096, split_k="stream")
    square = gc.Config(threadblock=(128, 256, 64), cluster=(2, 1), split_k="stream")
    for name, shape in (("strips", (504, 328)), ("tapered", (17, 504, 328))):
        tapered = problem(gc.syrk, spec(half, *shape), fill="full", config=square)
        yield name, partial(tapered, device="emulator")
    both = problem(gc.syr2k, *[spec(half, 504, 1096)] * 2, fill="full", config=square)
    yield "tapered rank-2k", partial(both, device="emulator")
    yield "swapped", product(half, 171, 136, 136, *drivers["fragments"], threadblock=(96, 128, 64))
    yield "cluster along k", product(half, 129, 136, 520, *drivers["fragments"], cluster=(1, 1, 3))
    yield "split along k", product("float32", 129, 68, 328, kernel="split", cluster=(1, 1, 2))
    yield "staged input", product(half, 264, 136, 328, *drivers["ahead"], threadblock=(128, 64, 64))
    tile = gc.Config(kernel="specialized", threadblock=(128, 64, 32), cluster=(1, 1), split_k=1)
    yield "shifted", problem(gc.gemm, spec(half, 1021, 131), spec(half, 131, 64), config=tile)
    a, b = spec("float32", 132, 76), spec("float32", 76, 68)
    yield "transposing", problem(gc.gemm, a, b, precision="tf32", config=tile)
    yield "multistage ieee", product("float32", 129, 67, 131, precision="ieee")
    yield LARGE, product("float32", 1025, 1028, 1030, precision="fast", kernel="specialized")
    divided = {"kernel": "multistage", "threadblock": (32, 32, 64), "warp": (32, 32, 16)}
    yield "multistage divided step", product(half, 33, 40, 264, **divided)
    yield "multistage totals", product(half, 264, 136, 72, *drivers["totals"], kernel="multistage")
    yield "multistage herk", problem(gc.herk, spec("complex128", 67, 35), fill="upper")


def convolution_problems() -> Iterator[tuple[str, Problem]]:
    same, strided = {"padding": 1}, {"stride": 2, "padding": 1}
    layers: dict[str, tuple[Any, ...]] = {
        "specialized": ("float16", (2, 72, 9, 11), (40, 72, 3, 3), strided),
        "specialized 3d": ("bfloat16", (2, 16, 5, 6, 7), (24, 16, 3, 3, 3), strided),
        "specialized float32": ("float32", (2, 16, 9, 8), (24, 16, 3, 3), same),
        "specialized float64": ("float64", (2, 16, 9, 8), (24, 16, 3, 3), strided),
        "split": ("float32", (2, 16, 9, 8), (24, 16, 3, 3), strided),
        "multistage": ("float64", (2, 5, 9, 11), (7, 5, 3, 3), strided),
        "halo": ("float16", (2, 64, 13, 15), (64, 64, 3, 3), same),
        "halo grouped": ("float16", (2, 32, 7, 9), (32, 8, 3, 3), {"groups": 4, **same}),
        "halo stem": ("float16", (2, 3, 21, 18), (24, 3, 7, 7), {"stride": 2, "padding": 3}),
        "direct": ("float16", (2, 24, 9, 11), (24, 1, 3, 3), {"groups": 24, **same}),
    }
    for name, (dtype, x_shape, w_shape, settings) in layers.items():
        order = channels_last(len(x_shape))
        x, w = spec(dtype, *x_shape, order=order), spec(dtype, *w_shape, order=order)
        (y,) = gc.plan(gc.conv_fprop, x, w, **settings, arch="sm_80").built.program.outputs
        dy = spec(dtype, *y.shape, order=order)
        options = {**settings, "config": gc.Config(kernel=cast(KernelName, name.split()[0]))}
        yield f"{name} fprop", problem(gc.conv_fprop, x, w, **options)
        yield f"{name} dgrad", problem(gc.conv_dgrad, dy, w, x_shape, **options)
        yield f"{name} wgrad", problem(gc.conv_wgrad, x, dy, w_shape, **options)
    x, w = spec("float16", 2, 19, 9, 11), spec("float16", 21, 19, 3, 3)
    yield "specialized planar", problem(gc.conv_fprop, x, w, config=gc.Config(kernel="specialized"))


def other_problems() -> Iterator[tuple[str, Problem]]:
    x = spec("float16", 1031, 67)
    yield "pointwise", problem(lambda x, b: gc.relu(x + b), x, spec("float16", 67))
    yield "pointwise flat", problem(gc.silu, x)
    for axis in (0, 1, None):
        yield f"reduce axis {axis}", problem(gc.sum, x, axis=axis)


PROBLEMS = dict([*matrix_problems(), *convolution_problems(), *other_problems()])


def run(name: str, share: float) -> None:
    """Runs a problem on buffers that have this share of their size."""
    device, program = gpu(0), PROBLEMS[name]().built.program
    views = (v for launch in program.launches for a in launch.arguments for v in a.views)
    addresses: dict[Buffer | str, Any] = {}
    for buffer in {view.buffer for view in views}:
        size_bytes = max(int(buffer.size_bytes * share), 1)
        addresses[buffer] = int(check(device.call(cuda.cuMemAlloc, size_bytes), "allocate"))
    executable = Executable(replace(program, offsets={}), device)
    # With an infinity among them, float32 operands take another route.
    for last in (1, np.inf):
        for view in program.inputs:
            values = np.ones(view.buffer.size_bytes // view.dtype.size_bytes, view.dtype.numpy)
            values[-1] = last if view.dtype.name == "float32" else 1
            copy = (addresses[view.buffer], values.ctypes.data, int(values.nbytes * share))
            check(device.call(cuda.cuMemcpyHtoD, *copy), "fill an input")
        for enqueue in executable.bind(addresses):
            enqueue(0)
        check(device.call(cuda.cuCtxSynchronize), f"run {name}")
        if all(view.dtype.name != "float32" for view in program.inputs):
            break
    print(f"ran {name}", flush=True)


def sanitize(tool: str, names: Sequence[str], share: float = 1) -> tuple[bool, str]:
    """Whether the tool found nothing in these problems, and its output."""
    # cuda.bindings asks for entry points that an older driver lacks, which counts as an API error.
    options = ["--error-exitcode=1", "--report-api-errors=no", "--show-backtrace=no"]
    options += ["--print-limit=10", *["--padding=512"] * (tool == "memcheck")]
    child = [sys.executable, __file__, "--share", str(share), "--run", *names]
    command = ["compute-sanitizer", f"--tool={tool}", *options, *child]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode == 0, done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tools", nargs="*", metavar="TOOL", help="default: all three")
    parser.add_argument("-k", default="", metavar="TEXT", help="only problems named with this")
    parser.add_argument("-j", type=int, default=4, metavar="JOBS", help="processes for each tool")
    parser.add_argument("--run", nargs="+", help=argparse.SUPPRESS)
    parser.add_argument("--share", type=float, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.run:
        for name in options.run:
            run(name, options.share)
        return 0
    tools, names = options.tools or TOOLS, [name for name in PROBLEMS if options.k in name]
    if not names or set(tools) - set(TOOLS):
        parser.error(f"Tools are {', '.join(TOOLS)}. Problems are {', '.join(PROBLEMS)}.")

    arch = gpu(0).target.arch
    sources = {launch.source for name in names for launch in PROBLEMS[name](arch=arch).launches}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(partial(compile_kernel, arch=arch), sources))
    print(f"{len(names)} problems, {len(sources)} kernels", flush=True)

    def is_clean(tool: str, names: Sequence[str]) -> bool:
        if tool == "racecheck" and LARGE in names:
            print(f"{tool}: skipped {LARGE}, which is too large for it", flush=True)
            if not (names := [name for name in names if name != LARGE]):
                return len(parts) > 1  # A run of nothing is no success.
        clean, output = sanitize(tool, names)
        print(
            f"{tool}: {len(names)} problems, " + ("clean" if clean else f"FAILED\n{output}"),
            flush=True,
        )
        return clean

    def sees_a_fault() -> bool:
        seen = "out of bounds" in sanitize("memcheck", ["pointwise flat"], share=0.9999)[1]
        print(f"memcheck: a planted overrun was {'seen' if seen else 'MISSED'}", flush=True)
        return seen

    parts = [names[start :: options.j] for start in range(min(options.j, len(names)))]
    checks: list[Callable[[], bool]] = [partial(is_clean, t, part) for t in tools for part in parts]
    checks += [sees_a_fault] * ("memcheck" in tools)
    with ThreadPoolExecutor(len(checks)) as pool:
        return int(not all(list(pool.map(lambda each: each(), checks))))


if __name__ == "__main__":
    sys.exit(main())
