"""The costs around a kernel: host time, the first call, and a lone pointwise kernel's bandwidth."""

import operator
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch

import gencore as gc
from gencore.tuning.timing import DEFAULT_SECONDS

from .arrays import random_sets
from .contest import start_gpu, time_functions

_BATCH_CALLS = 200  # Few enough that the launch queue never fills.
_BATCHES = 25
_IMPORT = "import time; t = time.perf_counter(); import gencore; print(time.perf_counter() - t)"
_FIRST_CALL = """
import time, torch, gencore
x, w = torch.randn(2, 4096, 4096, dtype=torch.bfloat16, device="cuda")
torch.cuda.synchronize()
for rows in (4096, 3968):
    start = time.perf_counter()
    gencore.gemm(x[:rows], w.T)
    torch.cuda.synchronize()
    print(time.perf_counter() - start)
"""


def host_lines() -> Iterator[str]:
    """Host microseconds of a repeated call on matrices so small that the GPU keeps up."""
    a, w, out = torch.randn(3, 256, 256, dtype=torch.bfloat16, device="cuda")
    b = w.T
    plan, fused = gc.plan(gc.gemm, a, b), gc.jit(lambda a, b: gc.relu(a @ b))
    new, into = "torch.mm(a, b)", "torch.mm(a, b, out=d)"
    calls: dict[str, tuple[Callable[[], object], str]] = {
        new: (lambda: torch.mm(a, b), new),
        into: (lambda: torch.mm(a, b, out=out), into),
        "gemm(a, b)": (lambda: gc.gemm(a, b), new),
        "gemm(a, b, out=d)": (lambda: gc.gemm(a, b, out=out), into),
        "plan(a, b, out=d)": (lambda: plan(a, b, out=out), into),
        "jit of relu(a @ b)": (lambda: fused(a, b), new),
    }
    rounds = [{name: _host_us(call) for name, (call, _) in calls.items()} for _ in range(_BATCHES)]
    times = {name: median(times[name] for times in rounds) for name in calls}
    for name, (_, peer) in calls.items():
        yield f"{name:24} {times[name]:6.1f} us  {times[name] / times[peer]:.2f}x {peer}"


def libraries_lines() -> Iterator[str]:
    """Microseconds until a float32 product is ready, beside the library's own `a @ b`."""
    import cupy
    import jax
    import numpy as np

    jax.config.update("jax_default_matmul_precision", "highest")
    libraries: dict[str, tuple[Callable[[Any], Any], Callable[[Any], object]]] = {
        "CuPy": (cupy.asarray, lambda _: cupy.cuda.Device().synchronize()),
        "JAX": (jax.numpy.asarray, jax.block_until_ready),
        "NumPy": (np.asarray, lambda _: None),
    }
    for name, (place, wait) in libraries.items():
        for size in (256, 4096):
            a, b = map(place, np.random.default_rng(0).random((2, size, size), np.float32))
            calls = 8 if size > 256 else _BATCH_CALLS
            ours, theirs = (_ready_us(f, a, b, wait, calls) for f in (gc.gemm, operator.matmul))
            yield f"{name} {size}^3: {ours:.0f} us, and a @ b {theirs:.0f} us"


def startup_lines() -> Iterator[str]:
    """Seconds in new processes, with bytecode, as an installed package has."""
    with TemporaryDirectory() as folder, TemporaryDirectory() as bytecode:
        run = partial(_python, PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=bytecode)
        yield f"import gencore: {median(run(_IMPORT)[0] for _ in range(5)):.3f} s"
        run("import torch, gencore.codegen, gencore.runtime.gpu")
        for state in ("an empty", "a filled"):
            first, second = run(_FIRST_CALL, GENCORE_CACHE_DIR=folder)
            yield f"first call with {state} cache: {first:.3f} s; then a new shape: {second:.3f} s"


def pointwise_lines() -> Iterator[str]:
    """Bias and ReLU beside a device copy, which moves the same bytes."""
    start_gpu()
    sets = random_sets(
        [gc.TensorSpec((128, 64, 112, 112), "float32"), gc.TensorSpec((64,), "float32")]
    )
    bias_relu = gc.jit(lambda a, b: gc.relu(a + b.reshape(64, 1, 1)))
    a, b = sets[0]
    if not torch.equal(bias_relu(a, b), torch.relu(a + b.reshape(64, 1, 1))):
        raise SystemExit("relu(a + b) is wrong.")

    def copy(a: Any, _: Any) -> Any:
        return a.clone()

    ours, copied = time_functions([bias_relu, copy], sets, DEFAULT_SECONDS)
    for name, us in (("relu(a + b)", ours), ("device copy", copied)):
        rate = 2 * a.nbytes / us / 1e3
        yield f"{name}: {us:.1f} us, {rate:.0f} GB/s, {copied / us:.0%} of a copy"


def _host_us(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(_BATCH_CALLS):
        call()
    return (time.perf_counter() - start) / _BATCH_CALLS * 1e6


def _ready_us(
    product: Callable[[Any, Any], Any], a: Any, b: Any, wait: Callable[[Any], object], calls: int
) -> float:
    def batch_us() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = product(a, b)
        wait(result)
        return (time.perf_counter() - start) / calls * 1e6

    wait(product(a, b))
    return median(batch_us() for _ in range(3))


def _python(code: str, **environment: str) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment)
    return list(map(float, printed.split()))
