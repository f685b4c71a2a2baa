"""Where a matrix kernel leaves the pieces of its epilogue's reductions."""

import math
from dataclasses import dataclass, replace

from gencore.core.arithmetic import ceil_div
from gencore.core.tensor import Shape, TensorSpec, View
from gencore.kernel import params
from gencore.kernel.epilogue import Access, TotalSpec
from gencore.kernel.params import Argument

_WARPGROUP_WARPS = 4


@dataclass(frozen=True)
class Coverage:
    """How a launch covers its product. The last two fields are 0 unless it is persistent."""

    batches: Shape
    rows: int
    columns: int
    column_axes: int  # How many of the index space's last axes count columns.
    blocks: int = 0
    warps: int = 0  # Those of a block that run the epilogue. They are consecutive.

    def sides(self, view: View) -> tuple[bool, bool] | None:
        """Whether a reduction runs over the rows, and over the columns.

        None unless it runs over all of one side, and over all of the other or none of it.
        """
        over = []
        for axes, extent in (
            (slice(3, -self.column_axes), self.rows),
            (slice(-self.column_axes, None), self.columns),
        ):
            over.append(not any(view.strides[axes]))
            if not over[-1] and view.shape[axes] != (extent,):
                return None
        return (over[0], over[1]) if any(over) else None


@dataclass(frozen=True)
class Partial:
    """One reduction in epilogue/partials.cuh.j2."""

    total: TotalSpec
    access: Access
    over_rows: bool
    over_columns: bool
    per_warp: bool  # Each warp has one part for all its tiles. Otherwise each chunk has its own.


def partial(
    total: TotalSpec,
    view: View,
    coverage: Coverage,
    bands: int,
    blocks: tuple[int, int],
    width: int,
) -> tuple[Partial, list[Argument]]:
    """Memory for a reduction's parts: (parts, totals).

    The rows form `bands`, one for a warp. `blocks` are the columns of a chunk and of a warp.
    """
    sides = coverage.sides(view)
    assert sides is not None
    over_rows, over_columns = sides
    batches = (
        1 if step else n for n, step in zip(coverage.batches, view.strides[1:3], strict=True)
    )
    chunks = ceil_div(coverage.columns, blocks[over_rows])
    parts = (1, *batches, bands if over_rows else 1, chunks if over_columns else 1)
    per_warp = over_rows and 0 < coverage.blocks * _WARPGROUP_WARPS < math.prod(parts)
    if per_warp:
        parts = (coverage.blocks, 1, 1, 1, 1)
    count = view.buffer.size_bytes // view.dtype.size_bytes
    memory = View.of(
        f"partial {view.buffer.name}", TensorSpec((math.prod(parts), count), view.dtype)
    )
    by_part = memory.reshaped((*parts, count))
    spread = replace(memory, shape=(memory.shape[0], *view.shape), strides=(count, *view.strides))
    access = Access.of(total.name, spread, width)
    own = View.of(
        "each warp's part", TensorSpec((coverage.blocks, coverage.warps, count), view.dtype)
    )
    return Partial(total, access, over_rows, over_columns, per_warp), [
        *[params.pointer(f"{total.name}_own", own, "(blocks, warps, totals)", written=True)]
        * per_warp,
        params.pointer(total.name, memory, "a reduction's parts: (parts, totals)", written=True),
        params.long(f"{total.name}_strides", view.strides, "from total to total"),
        params.long(
            f"{total.name}_parts",
            (count, *by_part.strides[1:-1]),
            "from part to part: by block, batch, batch, band of rows, block of columns",
        ),
    ]
