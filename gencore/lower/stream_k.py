"""Stream-K: clusters share out the last tiles' steps, and add their sums in the same launch."""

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
from gencore.lower.runs import Timing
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
    whole_clusters: int = 0  # Unless 0, only so many take the tiles before those.
    aligns: bool = False  # Whether plain tiles get clusters of their own, though others do not.

    @property
    def run(self) -> int:
        """The steps that an average cluster takes."""
        return ceil_div(self.tiles * self.steps, self.clusters)

    @property
    def senders(self) -> int:
        """About how many clusters hand over sums for one tile."""
        sharing = self.clusters - self.whole_clusters
        return ceil_div(sharing, self.tiles) - (sharing % self.tiles == 0)

    @property
    def staggers(self) -> bool:
        """Whether runs start at many different steps, so that they share few lines in L2."""
        return self.clusters % self.tiles > 0 and not self.aligns

    def runs(self, items: int, slots: int, timing: Timing) -> tuple[list[int], float]:
        """The runs' bounds in a launch of `items` tiles in all, and how many steps it takes."""
        whole_items = items - self.tiles
        busy = timing.busy(whole_items, self.whole_clusters or slots) + [0] * self.clusters
        return timing.runs(range(whole_items, items), busy[: self.clusters], aligns=self.aligns)

    def sums_bytes(self, tiling: Tiling) -> int:
        """Room for each block's sums of one tile."""
        return self.clusters * tiling.cluster_blocks * tiling.handed_bytes

    def arguments(
        self, tiling: Tiling, items: int, timing: Timing, target: Target
    ) -> list[Argument]:
        """For a launch of `items` tiles in all."""
        dtype, warps = tiling.scheme.accumulator, 4 * tiling.consumers * tiling.cluster_blocks
        sums = View.of(
            "streamed sums", TensorSpec((self.sums_bytes(tiling) // dtype.size_bytes,), dtype)
        )
        flags = View.of("stream flags", TensorSpec((self.clusters, warps), S64))
        slots = target.clusters(tiling.cluster_blocks)
        starts, _ = self.runs(items, slots, timing)
        starts += starts[-1:] * (max(_MOST_SMS, target.sm_count) - self.clusters)
        return [
            params.integer("whole_items", items - self.tiles, "tiles that are not streamed"),
            params.integer("whole_clusters", self.whole_clusters or slots, "those that take them"),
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
    diagonal = product.diagonal_items
    is_full = tiles > _FULL_ENOUGH * slots * ceil_div(tiles, slots) and not diagonal
    if is_full and not pinned:
        return []
    sharers = min(_MOST_SHARERS, steps // _FEWEST_STEPS)
    counts = (rest * n for n in range(2, sharers + 1) if 0 < rest * n <= slots)
    found = [Stream(rest, steps, count, aligns=diagonal > 0) for count in counts]
    if rest and (waves or rest * (sharers - 1) >= slots):
        found.append(Stream(rest if rest * (sharers - 1) >= slots else rest + slots, steps, slots))
    if diagonal and rest and 2 * rest - diagonal <= slots <= rest * sharers:
        found.append(Stream(rest, steps, slots, aligns=True))
    if diagonal and product.batches == (1, 1):
        found += _diagonal_apart(product, tiles, steps, slots)
    if pinned and not found:
        last = rest or slots
        return [Stream(last, steps, min(slots, last * min(steps, 2)))]
    return found


def _diagonal_apart(product: Product, tiles: int, steps: int, slots: int) -> list[Stream]:
    """As few clusters as can take the plain squares whole, and the others share the diagonal."""
    items = product.diagonal_items
    whole_clusters = ceil_div(tiles - items, ceil_div(tiles, slots))
    others = min(slots - whole_clusters, 2 * items)
    is_possible = whole_clusters > 0 and others > 0
    return [Stream(items, steps, whole_clusters + others, whole_clusters)] * is_possible


def _obstacle(product: Product, sum_dtype: DType, config: Config, largest_index: int) -> str | None:
    if config.cluster_k > 1:
        return f"cluster={config.cluster}, which divides K already"
    if product.is_phased:
        return "a strided dgrad, whose tiles differ in length"
    if sum_dtype is S32 and product.terms > MAX_S32_TERMS:
        return f"a sum of {product.terms:,} int8 products, which can overflow 32 bits"
    return f"a sum of {product.terms:,} products" if largest_index > MAX_INDEX else None
