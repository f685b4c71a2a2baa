"""Compiling many kernels, with a progress bar."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from gencore.cli.terminal import progress_bar
from gencore.codegen import render
from gencore.kernel.launch import Kernel
from gencore.runtime.nvrtc import Cubin, compile_kernel


def compile_all(kernels: Iterable[Kernel], jobs: int) -> dict[Kernel, Cubin]:
    """Compiles each kernel once, into the cache too."""
    distinct = list(dict.fromkeys(kernels))
    with progress_bar("Compiling", len(distinct)) as advance, ThreadPoolExecutor(jobs) as pool:

        def compile_one(kernel: Kernel) -> Cubin:
            cubin = compile_kernel(render(kernel), kernel.arch)
            advance()
            return cubin

        return dict(zip(distinct, pool.map(compile_one, distinct), strict=True))
