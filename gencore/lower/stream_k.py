"""Stream-K: clusters share the last tiles' steps evenly, and add their sums in the same launch."""

from typing import NamedTuple

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import S32, S64, DType
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import TensorSpec, View
from gencore.kernel import params
from gencore.kernel.config import SplitK
from gencore.kernel.params import MAX_INDEX, Argument
from gencore.kernel.specialized import Tiling
from gencore.lower.product import Product
from gencore.lower.split_k import MAX_S32_TERMS

_MOST_SHARERS = 4  # Of one tile. Its last cluster reads the others' sums one after another.
_FEWEST_STEPS = 2  # Of a run.
_MOST_SENDERS = 32  # Each has a lane that waits for it.


class Overheads(NamedTuple):
    """What a cluster spends beside its products, in steps."""

    hand_over: float
    collect: float  # For each sender.
    epilogue: float


class Stream(NamedTuple):
    """The last `tiles`, of `steps` steps each, shared among `clusters` (schedule/stream.cuh)."""

    tiles: int
    steps: int
    clusters: int
    overheads: Overheads = Overheads(0, 0, 0)

    @property
    def run(self) -> int:
        """The steps of an average run."""
        return ceil_div(self.tiles * self.steps, self.clusters)

    @property
    def senders(self) -> int:
        """About how many clusters hand over sums for one tile."""
        return ceil_div(self.clusters, self.tiles) - (self.clusters % self.tiles == 0)

    def runs(self) -> list[int]:
        """Where each run begins, and the last ends, so that all clusters finish together."""
        short, enough = 0.0, 2 * (self.run + (self.senders + self.run) * sum(self.overheads))
        while enough - short > 0.05:
            middle = (short + enough) / 2
            is_enough = self._runs_within(middle)[-1] == self.tiles * self.steps
            short, enough = (short, middle) if is_enough else (middle, enough)
        return self._runs_within(enough)

    def _runs_within(self, time: float) -> list[int]:
        """Each cluster in turn takes all that it can finish in `time` steps."""
        hand_over, collect, epilogue = self.overheads
        sending_time = time - self.senders * collect - epilogue  # The collector's work follows.
        runs, senders = [0], 0
        for _ in range(self.clusters):
            end, left = runs[-1], time
            while end < self.tiles * self.steps:
                rest = self.steps - end % self.steps
                if (needed := rest + senders * collect + epilogue) <= left:
                    end, left, senders = end + rest, left - needed, 0
                    continue
                part = min(int(min(left, sending_time) - hand_over), rest - 1)
                if part > 0 and senders < _MOST_SENDERS:
                    end, senders = end + part, senders + 1
                break
            runs.append(end)
        return runs

    def sums_bytes(self, tiling: Tiling) -> int:
        """Room for each block's sums of one tile."""
        return self.clusters * tiling.cluster_blocks * tiling.sums_bytes

    def arguments(self, tiling: Tiling, items: int, slots: int) -> list[Argument]:
        """For a launch of `items` tiles in all, on a GPU that runs `slots` clusters."""
        runs = self.runs()
        dtype, warps = tiling.scheme.accumulator, 4 * tiling.consumers * tiling.cluster_blocks
        sums = View.of(
            "streamed sums", TensorSpec((self.sums_bytes(tiling) // dtype.size_bytes,), dtype)
        )
        flags = View.of("stream flags", TensorSpec((self.clusters, warps), S64))
        return [
            params.integer("whole_items", items - self.tiles, "tiles that are not streamed"),
            params.integer(
                "runs",
                runs + runs[-1:] * (slots - self.clusters),
                "where each cluster's begins, in the others' steps",
            ),
            params.divisor("tile_steps", self.steps, "steps in a tile"),
            params.pointer("stream_sums", sums, "what each warp hands over", written=True),
            params.pointer("stream_flags", flags, "raised once it has", written=True),
        ]


def streams(
    product: Product, sum_dtype: DType, tiles: int, steps: int, slots: int, pinned: SplitK | None
) -> list[Stream]:
    """The streams worth estimating when the GPU runs `slots` tiles at once."""
    if pinned not in (None, "stream"):
        return []
    if obstacle := _obstacle(product, sum_dtype, 2 * slots * steps):
        if pinned:
            raise UnsupportedError(
                f'split_k="stream" cannot serve {obstacle}. Give a number of slices instead.'
            )
        return []
    waves, rest = divmod(tiles, slots)
    sharers = min(_MOST_SHARERS, steps // _FEWEST_STEPS)
    found = [Stream(rest, steps, rest * n) for n in range(2, sharers + 1) if 0 < rest * n <= slots]
    if rest and (waves or rest * (sharers - 1) >= slots):
        found.append(Stream(rest if rest * (sharers - 1) >= slots else rest + slots, steps, slots))
    if pinned and not found:
        last = rest or slots
        return [Stream(last, steps, min(slots, last * min(steps, 2)))]
    return found


def _obstacle(product: Product, sum_dtype: DType, largest_index: int) -> str | None:
    if product.is_phased:
        return "a strided dgrad, whose tiles differ in length"
    if sum_dtype is S32 and product.terms > MAX_S32_TERMS:
        return f"a sum of {product.terms:,} int8 products, which can overflow 32 bits"
    return f"a sum of {product.terms:,} products" if largest_index > MAX_INDEX else None
