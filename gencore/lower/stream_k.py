"""Stream-K: clusters share out the last tiles' steps, and add their sums in the same launch."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import S32, S64, DType
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import TensorSpec, View
from gencore.kernel import params
from gencore.kernel.config import Config
from gencore.kernel.params import MAX_INDEX, Argument
from gencore.kernel.target import Target
from gencore.kernel.tiling import Tiling
from gencore.lower.product import Product
from gencore.lower.split_k import MAX_S32_TERMS

_MOST_SHARERS = 4  # Of one tile. Its last cluster reads the others' sums one after another.
_FULL_ENOUGH = 0.95  # Of the waves. Streaming then costs what it gains.
_FEWEST_STEPS = 2  # Of a run.
_MOST_SMS = 144  # Of any Hopper GPU, so that they all get the same source.


class Stream(NamedTuple):
    """The last `tiles`, of `steps` steps each, shared among `clusters` (schedule/stream.cuh)."""

    tiles: int
    steps: int
    clusters: int
    storing_steps: int = 0  # How long an epilogue holds up a cluster's next step,
    handing_steps: int = 0  # and how long sums take to be handed over.

    @property
    def run(self) -> int:
        """The steps that an average cluster takes."""
        return ceil_div(self.tiles * self.steps, self.clusters)

    @property
    def senders(self) -> int:
        """About how many clusters hand over sums for one tile."""
        return ceil_div(self.clusters, self.tiles) - (self.clusters % self.tiles == 0)

    def staggers(self, weights: Sequence[float]) -> bool:
        """Whether runs start at many different steps, so that they share few lines in L2."""
        if len(weights) == 1:
            return self.clusters % self.tiles > 0
        # Light tiles take up the slack, if there is little.
        total = sum(itertools.islice(itertools.cycle(reversed(weights)), self.tiles))
        return self.clusters % total > self.clusters / 10

    def starts(self, whole_items: int, slots: int, weights: Sequence[float]) -> list[int]:
        """Where each cluster's run begins, and the last one ends, for all to finish together.

        `weights` repeats over all items, of which the streamed tiles are the last.
        """
        steps, total = self.steps, self.tiles * self.steps
        storing, handing = (min(x, self.run // 2) for x in (self.storing_steps, self.handing_steps))
        busy = [0.0] * slots
        for item in range(whole_items if len(weights) > 1 else 0):
            busy[item % slots] += steps * weights[item % len(weights)]
        earliest = min(busy)

        def furthest(begin: int, left: float) -> int:
            """A run pays to hand over the sums of its last tile, and to collect for its first."""
            end, left = begin, left - handing * (begin % steps > 0)
            while end < total:
                tile, done = divmod(end, steps)
                weight = weights[(whole_items + tile) % len(weights)]
                needed = (steps - done) * weight + storing * (end > begin)
                if left < needed:
                    # A run that ends no tile must be over before the one that collects its sums.
                    left -= handing * (1 + (end == begin and not done))
                    part = min(int(left / weight), steps - done - 1)
                    # Within a tile no run may be empty: its flags would be waited for.
                    return end + (max(part, 1) if done else part * (left > handing))
                end, left = end + steps - done, left - needed
            return total

        def starts(deadline: int) -> list[int]:
            times = (deadline + earliest - each for each in busy[: self.clusters])
            return [*itertools.accumulate(times, furthest, initial=0)]

        ample = (self.run + steps + 3 * handing) * (1 + storing) + math.ceil(max(busy) - earliest)
        return starts(bisect.bisect_left(range(ample), total, key=lambda x: starts(x)[-1]))

    def sums_bytes(self, tiling: Tiling) -> int:
        """Room for each block's sums of one tile."""
        return self.clusters * tiling.cluster_blocks * tiling.sums_bytes

    def arguments(
        self, tiling: Tiling, items: int, weights: Sequence[float], target: Target
    ) -> list[Argument]:
        """For a launch of `items` tiles in all."""
        dtype, warps = tiling.scheme.accumulator, 4 * tiling.consumers * tiling.cluster_blocks
        sums = View.of(
            "streamed sums", TensorSpec((self.sums_bytes(tiling) // dtype.size_bytes,), dtype)
        )
        flags = View.of("stream flags", TensorSpec((self.clusters, warps), S64))
        starts = self.starts(items - self.tiles, target.clusters(tiling.cluster_blocks), weights)
        starts += starts[-1:] * (max(_MOST_SMS, target.sm_count) - self.clusters)
        return [
            params.integer("whole_items", items - self.tiles, "tiles that are not streamed"),
            params.integer("run_starts", starts, "each cluster's first step among all the others"),
            params.divisor("tile_steps", self.steps, "steps in a tile"),
            params.pointer("stream_sums", sums, "what each warp hands over", written=True),
            params.pointer("stream_flags", flags, "raised once it has", written=True),
        ]


def streams(
    product: Product, sum_dtype: DType, tiles: int, steps: int, slots: int, config: Config
) -> list[Stream]:
    """The streams worth estimating when the GPU runs `slots` tiles at once."""
    pinned = config.split_k
    if pinned not in (None, "stream"):
        return []
    if obstacle := _obstacle(product, sum_dtype, config, 2 * slots * steps):
        if pinned:
            raise UnsupportedError(
                f'split_k="stream" cannot serve {obstacle}. Give a number of slices instead.'
            )
        return []
    waves, rest = divmod(tiles, slots)
    if not pinned and tiles > _FULL_ENOUGH * slots * ceil_div(tiles, slots):
        return []
    sharers = min(_MOST_SHARERS, steps // _FEWEST_STEPS)
    found = [Stream(rest, steps, rest * n) for n in range(2, sharers + 1) if 0 < rest * n <= slots]
    if rest and (waves or rest * (sharers - 1) >= slots):
        found.append(Stream(rest if rest * (sharers - 1) >= slots else rest + slots, steps, slots))
    if pinned and not found:
        last = rest or slots
        return [Stream(last, steps, min(slots, last * min(steps, 2)))]
    return found


def _obstacle(product: Product, sum_dtype: DType, config: Config, largest_index: int) -> str | None:
    if config.cluster_k > 1:
        return f"cluster={config.cluster}, which divides K already"
    if product.is_phased:
        return "a strided dgrad, whose tiles differ in length"
    if sum_dtype is S32 and product.terms > MAX_S32_TERMS:
        return f"a sum of {product.terms:,} int8 products, which can overflow 32 bits"
    return f"a sum of {product.terms:,} products" if largest_index > MAX_INDEX else None
