"""Checks that long use gives right results and takes no more memory. Needs PyTorch and a GPU.

    python tools/soak.py calls [COUNT]     # 400,000 mixed calls from 8 threads on 4 streams
    python tools/soak.py shapes [COUNT]    # 25,000 distinct shapes

All data are small integers, so every result is compared exactly. Memory is shown after each tenth
of a run. The last three tenths, by when the bounded caches have filled, must not add to it.
"""

import os
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch

import gencore as gc

THREADS, STREAMS = 8, 4
PARTS, LEVEL_PARTS = 10, 3
GROWTH_LIMIT_BYTES = 2**20
Job = tuple[Callable[[], Any], Any]
"""A call, and the result that it must give."""


def integers(dtype: Any, *shape: int) -> Any:
    return torch.randint(-1, 2, shape, device="cuda").to(dtype)


@gc.jit
def layer(x: Any, w: Any, bias: Any) -> Any:
    return gc.sum(gc.relu(x @ w.T + bias), 0)


def jobs() -> list[Job]:
    """Fresh arrays, so that one thread's results cannot pass for another's."""
    half, conv = partial(integers, torch.float16), torch.nn.functional.conv2d
    a, b, bias, deep = half(72, 128), half(64, 128), half(64), half(64, 1024)
    x, w = half(2, 9, 9, 16).movedim(-1, 1), half(24, 3, 3, 16).movedim(-1, 1)
    a64, b64, deep64, x64, w64 = (array.double() for array in (a, b, deep, x, w))
    bytes8, single, odd = a.to(torch.int8), a.float(), a[1:, 1:]
    split, fast = gc.Config(split_k=4), gc.Config(kernel="specialized")
    pairs = [
        (partial(gc.gemm, a, b.T), a64 @ b64.T),
        (partial(gc.gemm, odd, odd.T, alpha=2.0), 2 * odd.double() @ odd.double().T),
        (partial(gc.gemm, deep, deep.T, config=split), deep64 @ deep64.T),
        (partial(gc.gemm, bytes8, bytes8.T), a64 @ a64.T),
        (partial(gc.gemm, single, single.T, config=fast), a64 @ a64.T),
        (partial(gc.syrk, a64), (a64 @ a64.T).tril()),
        (partial(gc.conv_fprop, x, w, padding=1), conv(x64, w64, padding=1).round()),
        (partial(layer, a, b, bias), (a64 @ b64.T + bias).relu().sum(0)),
    ]
    return [(call, expected.to(call().dtype)) for call, expected in pairs]


def mixed_calls() -> Callable[[range], int]:
    """A function that makes the calls with those numbers, and counts the wrong results."""
    own = [jobs() for _ in range(THREADS)]
    streams = [torch.cuda.Stream() for _ in range(STREAMS)]
    pool = ThreadPoolExecutor(THREADS)
    torch.cuda.synchronize()

    def work(numbers: range, thread: int) -> int:
        choices = random.Random(numbers.start + thread)
        left, wrong = len(numbers[thread::THREADS]), 0
        while left:
            with torch.cuda.stream(choices.choice(streams)):
                kinds = choices.choices(range(len(own[thread])), k=min(left, 128))
                results = defaultdict(list)
                for kind in kinds:
                    results[kind].append(own[thread][kind][0]())
                for kind, alike in results.items():
                    differences = torch.stack(alike) != own[thread][kind][1]
                    wrong += int(differences.flatten(1).any(1).sum())
            left -= len(kinds)
        return wrong

    return lambda numbers: sum(pool.map(partial(work, numbers), range(THREADS)))


def distinct_shapes() -> Callable[[range], int]:
    """The same for products whose shape follows from their number."""
    a = integers(torch.float16, 1024, 256)
    whole = (a.float() @ a.float().T).half()
    pinned = gc.Config(threadblock=(128, 64, 64), cluster=(1, 1), schedule="pingpong", split_k=1)

    def is_wrong(number: int) -> Any:
        m, n = 1 + number % 997, 8 * (1 + number % 101)
        config = pinned if number % 5 else None  # Ranking tiles would be most of the run's time.
        return (gc.gemm(a[:m], a[:n].T, config=config) != whole[:m, :n]).any()

    return lambda numbers: int(sum(map(is_wrong, numbers)))


def memory_bytes() -> tuple[int, int]:
    """What the process holds on the host, and its live allocations on the GPU."""
    torch.cuda.synchronize()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE"), torch.cuda.memory_allocated()


SOAKS = {"calls": (mixed_calls, 400_000), "shapes": (distinct_shapes, 25_000)}
"""Each with its usual count."""


def main(arguments: Sequence[str]) -> int:
    if not arguments or arguments[0] not in SOAKS:
        sys.exit(__doc__)
    torch.manual_seed(0)
    prepare, count = SOAKS[arguments[0]]
    count = int(arguments[1]) if arguments[1:] else count
    run, wrong, used = prepare(), 0, []
    for first, end in pairwise(count * part // PARTS for part in range(PARTS + 1)):
        wrong += run(range(first, end))
        host, gpu = memory_bytes()
        used.append((host, gpu))
        print(f"{end:,} {arguments[0]}: {wrong} wrong, host {host:,} bytes, GPU {gpu:,}")
    host, gpu = (last - first for first, last in zip(used[-1 - LEVEL_PARTS], used[-1], strict=True))
    print(f"In the last {LEVEL_PARTS} parts the host's grew by {host:,} and the GPU's by {gpu:,}.")
    return int(wrong > 0 or host > GROWTH_LIMIT_BYTES or gpu > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
