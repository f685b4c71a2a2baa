"""How the clusters of the `specialized` kernel cover a product's tiles."""

from typing import NamedTuple

from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import DType
from gencore.kernel.specialized import Operand
from gencore.kernel.tapered import TaperedTiling
from gencore.kernel.target import Target
from gencore.kernel.tiling import Tiling
from gencore.lower.product import Product
from gencore.lower.stream_k import Stream

_WRITING_ITEMS = 6  # For each cluster of a product that mostly writes.


class Cover(NamedTuple):
    """The scheduler counts tiles of `rows` x `columns`, and a cluster takes `run` at a time."""

    rows: int
    columns: int
    paired: Operand | None  # What two blocks share if their tiles allow (schedule/pairs.cuh.j2).

    @property
    def run(self) -> int:
        return 2 if self.paired else 1

    def items(self, product: Product) -> int:
        """What the clusters have to take, in one slice."""
        return product.tiles(self.rows, self.columns, self.run)

    def lone_share(self, product: Product) -> float:
        """About what share of the pairs lie in two columns of tiles, and so share nothing."""
        if self.paired == "A":
            return 1 / ceil_div(product.columns, self.columns)
        down = ceil_div(product.rows, self.rows)
        return bool(self.paired and (product.epilogue.triangle or down % 2)) / down


def cover(product: Product, tiling: Tiling, sum_dtype: DType) -> Cover:
    """Pairs of tiles where the scheduler steps along the cluster, else whole clusters' tiles."""
    (m, n, _), (down, across, *_) = tiling.threadblock, tiling.cluster
    n = n * tiling.scheme.accumulator.size_bytes // sum_dtype.size_bytes
    is_upper = product.epilogue.triangle and product.epilogue.triangle.upper
    may_pair = type(product) is Product and not tiling.tapers
    if may_pair and (down, across) == ((1, 2) if is_upper else (2, 1)):
        return Cover(m, n, "A" if is_upper else "B")
    return Cover(m * down, n * across, None)


def weights(product: Product, tiling: Tiling) -> tuple[float, ...]:
    """What a step of each item takes beside a full one. The pattern repeats."""
    if not isinstance(tiling, TaperedTiling):
        return (1,)
    count = ceil_div(product.columns, tiling.threadblock[1])
    return (1,) * (count * (count - 1) // 2) + (tiling.diagonal_weight,) * product.diagonal_items


def launched(
    product: Product, tiling: Tiling, items: int, stream: Stream | None, target: Target
) -> int:
    """The clusters in the grid: usually as many as run at once."""
    slots = target.clusters(tiling.cluster_blocks)
    if stream:
        return min(max(items, stream.clusters), slots)
    if tiling.cluster_k > 1:
        return items
    # Some SMs write much faster than others. With more clusters than run at once, they get more.
    is_short = product.terms * product.a.dtype.size_bytes <= 256 and type(product) is Product
    if is_short and tiling.sums_bytes >= 2**17 and not product.epilogue.reductions:
        slots *= max(1, items // (_WRITING_ITEMS * slots))
    return min(items, slots)
