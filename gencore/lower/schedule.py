"""The order in which tiles of one matrix are visited."""

from gencore.core.arithmetic import ceil_div
from gencore.core.errors import UnsupportedError
from gencore.kernel import params
from gencore.kernel.params import Argument
from gencore.kernel.parts import Part, RasterScheduler, TriangleScheduler
from gencore.ops.epilogue import Triangle

# A wave of large tiles covers about this square, and a square patch reads the fewest operand rows.
_BAND_ROWS = 2048


def matrix_tiles(m: int, n: int, rows: int, columns: int, triangle: Triangle | None) -> int | None:
    """How many tiles of `rows` x `columns` are visited, or None if they cannot tile a triangle."""
    if triangle is None:
        return ceil_div(m, rows) * ceil_div(n, columns)
    short, square = sorted((rows, columns))
    side = ceil_div(m, square)
    return None if square % short else side * (side + 1) // 2 * (square // short)


def order(
    m: int, n: int, rows: int, columns: int, triangle: Triangle | None
) -> tuple[Part, int, list[Argument]]:
    """The scheduler, the number of tiles that it visits, and its arguments."""
    tiles = matrix_tiles(m, n, rows, columns, triangle)
    if tiles is None:
        raise UnsupportedError(
            f"Tiles of {rows}x{columns} (threadblock times cluster) cannot cover a triangle. "
            "Choose a shape in which one side divides the other."
        )
    if triangle is not None:
        square = max(rows, columns)
        side = params.integer("side_squares", ceil_div(m, square), "squares along the diagonal")
        return (
            TriangleScheduler(rows, columns, triangle.upper, ceil_div(_BAND_ROWS, square)),
            tiles,
            [side],
        )
    down, across = ceil_div(m, rows), ceil_div(n, columns)
    # When a band would span the whole width anyway, going across first reads A once, in order.
    height = 1 if n <= _BAND_ROWS else ceil_div(down, max(1, round(m / _BAND_ROWS)))
    arguments = [
        params.divisor("band_tiles", height * across, "tiles in a full band"),
        params.divisor(
            "band_heights",
            (height, down % height or height),
            "rows of tiles in a full band and in the last",
        ),
        params.integer("full_bands", down // height, "bands of full height"),
        params.integer("last_tile_column", across - 1, "columns of tiles, less one"),
    ]
    return RasterScheduler(rows, columns), tiles, arguments
