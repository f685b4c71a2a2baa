"""How long NVRTC takes over the rows' kernels."""

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from gencore.runtime.nvrtc import compile_kernel

from .calls import kernel_sources
from .report import result_line
from .results import Result
from .rows import Row
from .runner import CORES


def compile_lines(rows: Sequence[Row], arch: str) -> Iterator[str]:
    """Compiles each distinct kernel into an empty cache. Needs no GPU."""
    sources: set[str] = set()
    for row in rows:
        try:
            sources.update(kernel_sources(row, None, arch))
        except Exception as error:
            yield result_line(Result.of_error(row, None, error))

    def seconds(source: str) -> float:
        start = time.perf_counter()
        compile_kernel(source, arch)
        return time.perf_counter() - start

    threads = max(CORES // 2, 1)  # Two that share a physical core would slow each other.
    with (
        TemporaryDirectory() as folder,
        patch.dict(os.environ, GENCORE_CACHE_DIR=folder),
        ThreadPoolExecutor(threads) as pool,
    ):
        times = list(pool.map(seconds, sources))
    if times:
        yield (
            f"{len(times)} kernels, {threads} at a time: median {median(times):.2f} s, "
            f"slowest {max(times):.2f} s, sum {sum(times):.1f} s"
        )
