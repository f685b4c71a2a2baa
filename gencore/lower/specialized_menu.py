"""The tilings of the `specialized` kernel that are tried when a configuration leaves them open."""

import functools
from collections.abc import Iterator
from dataclasses import replace

from gencore.core.dtypes import C64, C128, F32, F64, DType
from gencore.kernel.config import Config
from gencore.kernel.register_tilings import DoubleTiling, SplitTiling
from gencore.kernel.target import Target
from gencore.kernel.tiling import Tiling
from gencore.kernel.wgmma import ATOM_M, Scheme
from gencore.lower.prepare import Preparation, TilingType
from gencore.lower.product import Product
from gencore.lower.tilings import legal

# (m, n, lines along k, schedule). Few enough that a stream of new shapes soon stops compiling.
_TILES = (
    (128, 256, 1, "cooperative"),
    (128, 224, 1, "cooperative"),
    (128, 192, 1, "cooperative"),
    (128, 160, 1, "cooperative"),
    (128, 128, 1, "cooperative"),
    (128, 96, 1, "cooperative"),
    (128, 64, 1, "cooperative"),
    (128, 48, 1, "cooperative"),
    (192, 192, 1, "cooperative"),
    (192, 128, 1, "cooperative"),
    (256, 128, 1, "cooperative"),
    (128, 192, 1, "pingpong"),
    (192, 128, 1, "pingpong"),
    (128, 128, 1, "pingpong"),
    (128, 64, 1, "pingpong"),
    (64, 256, 1, "pingpong"),
    (64, 128, 1, "pingpong"),
    (64, 96, 1, "pingpong"),
    (64, 64, 1, "pingpong"),
    (64, 32, 1, "pingpong"),
    (64, 48, 2, "pingpong"),
    (64, 32, 2, "pingpong"),
)
Shapes = tuple[tuple[int, ...], tuple[int, ...], bool]  # threadblock, warp, whether ping-pong
# For the tilings whose lanes read the stages, by the operands' type.
_PIECE_SHAPES: dict[DType, list[Shapes]] = {
    F32: [
        ((128, 128, 32), (64, 128, 32), False),
        ((128, 96, 32), (64, 96, 32), False),
        ((128, 64, 32), (64, 64, 32), False),
        ((128, 32, 32), (64, 32, 32), False),
        ((64, 64, 64), (64, 64, 32), False),
        ((64, 32, 64), (64, 32, 32), False),
    ],
    C64: [
        ((128, 64, 16), (64, 64, 16), False),
        ((128, 48, 16), (64, 48, 16), False),
        ((128, 32, 16), (64, 32, 16), False),
        ((128, 16, 16), (64, 16, 16), False),
        ((64, 32, 32), (64, 32, 16), False),
        ((64, 16, 32), (64, 16, 16), False),
    ],
    F64: [
        ((128, 128, 32), (64, 128, 32), False),
        ((128, 64, 32), (128, 32, 32), False),
        ((64, 64, 32), (64, 32, 32), False),
        ((64, 32, 48), (64, 16, 48), False),
        ((64, 32, 32), (64, 16, 32), False),
    ],
    C128: [
        ((128, 64, 16), (64, 64, 16), False),
        ((64, 64, 16), (64, 32, 16), False),
        ((64, 32, 16), (64, 16, 16), False),
    ],
}
_SQUARE = (2, 2)  # For small tiles, whose steps take as long as their loads.
_CLUSTERS: list[tuple[int, ...]] = [(1, 1), (2, 1), (1, 2), _SQUARE]
_DIVIDERS = (2, 3, 4)
_MOST_GATHERED_BYTES = 96 * 1024  # More takes longer than a trip through L2.


def tilings(preparation: Preparation, config: Config) -> list[Tiling]:
    """The legal tilings that agree with `config`; if there are none, why the first is not."""
    product, scheme, tiling_type = preparation.product, preparation.scheme, preparation.tiling_type
    element_bytes = scheme.a.size_bytes
    is_shallow = scheme.planes == 3 or product.a.depth * element_bytes <= 64
    tile_k = (64 if is_shallow and tiling_type is Tiling else 128) // element_bytes
    config = config.transpose() if product.is_swapped else config
    found = _tilings(tiling_type, scheme, product.a.k_major, product.b.k_major, tile_k, config)
    return [each for each in found if not product.is_swapped or each.threadblock[1] % ATOM_M]


def divided(tiling: Tiling, tiles: int, steps: int, target: Target) -> list[Tiling]:
    """The same tiling in clusters that divide K, where that leaves one wave and some steps each."""
    is_wasteful = tiling.pingpong and tiling.threadblock[0] > ATOM_M  # One warpgroup would idle.
    if tiling.cluster_blocks > 1 or is_wasteful:
        return []
    fitting = [n for n in _DIVIDERS if tiles <= target.clusters(n) and 2 * n <= steps]
    found = (_divided(tiling, blocks) for blocks in fitting)
    return [each for each in found if each.gathered_bytes <= _MOST_GATHERED_BYTES]


@functools.lru_cache(maxsize=1024)
def _divided(tiling: Tiling, blocks: int) -> Tiling:
    return replace(tiling, cluster=(1, 1, blocks))


def surcharge(tiling: Tiling, product: Product, *, streams: bool) -> float:
    """The share that an unusual variant must gain to be worth a compile of its own.

    Without it, a run of new shapes would go on compiling near ties.
    """
    if (
        product.is_shifted
        or product.a.is_implicit
        or product.b.is_implicit
        or product.a.dtype.size_bytes > 2
    ):
        return 0.015 * streams
    is_clustered = tiling.cluster_blocks > 1
    return (
        streams * (0.015 if is_clustered else 0.12)
        + 0.04 * (tiling.consumers == 3) * tiling.cluster_blocks * (not product.epilogue.triangle)
        + 0.05 * (tiling.cluster[1] > 1 and not product.epilogue.triangle)
        + 0.02 * (tiling.cluster_k > 1 or (is_clustered and tiling.sums_bytes <= 2**15))
        + 0.03 * (tiling.threadblock[1] == 224)
        + 0.055 * product.is_swapped
    )


@functools.lru_cache(maxsize=1024)
def _tilings(
    tiling_type: TilingType,
    scheme: Scheme,
    a_is_k_major: bool,
    b_is_k_major: bool,
    tile_k: int,
    config: Config,
) -> list[Tiling]:
    clusters = [tuple(config.cluster)] if config.cluster else _CLUSTERS
    menu = list(shapes(tile_k, config))
    if tiling_type in (SplitTiling, DoubleTiling):
        clusters = clusters[:1]  # Their steps are too long for sharing loads to gain anything.
    if tiling_type in (SplitTiling, DoubleTiling) and not (config.threadblock or config.warp):
        pingpong = config.schedule == "pingpong"
        own = [s for s in _PIECE_SHAPES[scheme.a] if not config.schedule or s[2] == pingpong]
        menu = own or menu
    choices = (
        (threadblock, warp, cluster, pingpong)
        for threadblock, warp, pingpong in menu
        for cluster in clusters
        if config.cluster or cluster != _SQUARE or threadblock[0] * threadblock[1] <= 128 * 96
    )
    return legal(functools.partial(tiling_type, scheme, a_is_k_major, b_is_k_major), choices)


def shapes(tile_k: int, config: Config) -> Iterator[Shapes]:
    """(threadblock, warp, whether ping-pong) for whatever `config` leaves open."""
    schedules = [config.schedule] if config.schedule else ["cooperative", "pingpong"]
    if config.threadblock:
        tiles = [(tuple(config.threadblock), schedule) for schedule in schedules]
    elif config.warp:
        m, n, k = config.warp
        tiles = [((2 * m if s == "cooperative" and m <= 128 else m, n, k), s) for s in schedules]
    else:
        tiles = [
            ((m, n, lines * tile_k), schedule)
            for m, n, lines, schedule in _TILES
            if schedule in schedules
        ]
    for (m, n, k), schedule in tiles:
        pingpong = schedule == "pingpong"
        warp_m = m if pingpong else m // 2 if m % (2 * ATOM_M) == 0 else min(m, ATOM_M)
        yield (m, n, k), tuple(config.warp or (warp_m, n, k)), pingpong
