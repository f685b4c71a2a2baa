"""Probes of threads, barriers, conversions, cp.async, ldmatrix and stmatrix."""

from collections.abc import Iterator

import numpy as np

from probes.harness import Probe, Spec, kernel_body, noise


def probes() -> Iterator[tuple[str, Probe]]:
    """Each with its name."""
    spec = Spec("threads", kernel_body("threads"), 384, cluster_blocks=2, shared_bytes=2048)
    yield "threads", Probe(spec, noise("threads", 4 * 1536).tobytes(), 64 * 1536, clusters=2)
    spec = Spec("matrices", kernel_body("matrices"), shared_bytes=1536)
    yield "matrices", Probe(spec, noise("matrices", 512).tobytes(), 3072)

    # Every sign, exponent and leading fraction, then a tie, its neighbours or noise.
    every = np.arange(2**16, dtype=np.uint32)
    tails = np.array([0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001], np.uint32)
    picks = noise("rounding", 2**16) % len(tails)
    pairs = np.stack([every << 16 | every * 40503 % 2**16, every << 16 | tails[picks]], axis=1)
    spec = Spec("rounding", kernel_body("rounding"), 256)
    yield "rounding", Probe(spec, pairs.tobytes(), 32 * 2**16, clusters=256)

    # Short of the ends of the normal range, where a last bit decides between a number and 0 or Inf.
    ends = [0, 1e-40, 1e-30, 125.5, 127.5, 129, 1e30, 3e38, np.inf, np.nan]
    spread = noise("approximate", 2 * (256 - len(ends))).view(np.uint16) / 2**11
    values = np.array([*ends, *spread], np.float32)
    spec = Spec("approximate", kernel_body("approximate"), 512)
    yield "approximate", Probe(spec, np.hstack([values, -values]).tobytes(), 8 * 512)
