"""The order in which tiles of one matrix are visited."""

import functools

from gencore.core.arithmetic import ceil_div, round_up
from gencore.kernel import params
from gencore.kernel.params import MAX_INDEX, Argument
from gencore.kernel.parts import Part, RasterScheduler, TriangleScheduler
from gencore.ops.epilogue import Triangle

# A wave of large tiles covers about this square, and a square patch reads the fewest operand rows.
_BAND_ROWS = 2048
_TRIANGLE_BANDS = 8


def matrix_tiles(m: int, n: int, rows: int, columns: int, triangle: Triangle | None) -> int:
    """How many tiles of `rows` x `columns` are visited."""
    if triangle is None:
        return ceil_div(m, rows) * ceil_div(n, columns)
    return _triangle_tiles(n, *((columns, rows) if triangle.upper else (rows, columns)))


def order(
    m: int,
    n: int,
    rows: int,
    columns: int,
    triangle: Triangle | None,
    run: int,
    *,
    diagonal_last: bool = False,
    is_one_band: bool = False,
) -> tuple[Part, list[Argument]]:
    """The scheduler and its arguments. A full band is a multiple of `run` tiles high."""
    if triangle is not None:
        down, across = (columns, rows) if triangle.upper else (rows, columns)
        count = ceil_div(n, down) - diagonal_last
        height = max(ceil_div(_BAND_ROWS, down), ceil_div(count, _TRIANGLE_BANDS))
        height = max(1, min(count, round_up(height, run)))
        starts = [
            _triangle_tiles(top * down, down, across) if top < count else MAX_INDEX
            for top in range(0, _TRIANGLE_BANDS * height, height)
        ]
        arguments = [params.integer("band_starts", starts, "the first tile of each band")]
        if diagonal_last:
            before = count * (count + 1) // 2
            arguments.append(params.integer("diagonal_start", before, "and of the diagonal"))
        scheduler = TriangleScheduler(down, across, triangle.upper, diagonal_last)
        return scheduler, [*arguments, *_bands(count, height)]
    down, across = ceil_div(m, rows), ceil_div(n, columns)
    # When a band would span the whole width anyway, going across first reads A once, in order.
    height = 1 if n <= _BAND_ROWS else ceil_div(down, max(1, round(m / _BAND_ROWS)))
    height = down if is_one_band else min(down, round_up(height, run))
    return RasterScheduler(rows, columns), [
        params.divisor("band_tiles", height * across, "tiles in a full band"),
        params.integer("last_tile_column", across - 1, "columns of tiles, less one"),
        *_bands(down, height),
    ]


def _bands(count: int, height: int) -> list[Argument]:
    heights = (height, count % height or height)
    return [
        params.divisor("band_heights", heights, "tiles down a full band, and down the last"),
        params.integer("full_bands", count // height, "bands of full height"),
    ]


@functools.lru_cache(maxsize=4096)
def _triangle_tiles(n: int, down: int, across: int) -> int:
    return sum(ceil_div(min(bottom, n), across) for bottom in range(down, n + down, down))
