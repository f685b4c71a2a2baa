"""Products on the `specialized` kernel: enumerate tilings, estimate each, build the chosen one."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from gencore.core.dtypes import C64, C128, F32, F64, DType
from gencore.core.errors import UnsupportedError
from gencore.kernel.config import Config
from gencore.kernel.fragment_driver import fragment_driver, runs_on_staged_tile
from gencore.kernel.launch import Launch
from gencore.kernel.register_tilings import DoubleTiling, SplitTiling
from gencore.kernel.specialized import SpecializedSpec, Tiling
from gencore.kernel.target import Target
from gencore.kernel.wgmma import ATOM_M, Scheme
from gencore.lower import multistage, split_k, stream_k
from gencore.lower.driver import rows_driver, stages_beside_tile, with_finish
from gencore.lower.prepare import Preparation, can_transpose, prepare
from gencore.lower.product import Candidate, Product
from gencore.lower.shifted import shifted
from gencore.lower.specialized_cost import Estimator
from gencore.lower.stream_k import Stream
from gencore.lower.tilings import legal

# (m, n, lines along k, schedule). Few enough that a stream of new shapes soon stops compiling.
_TILES = (
    (128, 256, 1, "cooperative"),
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
_Shape = tuple[tuple[int, ...], tuple[int, ...], bool]  # threadblock, warp, whether ping-pong
# For the tilings whose lanes read the stages, by the operands' type.
_PIECE_SHAPES: dict[DType, list[_Shape]] = {
    F32: [
        ((128, 128, 32), (64, 128, 32), False),
        ((128, 96, 32), (64, 96, 32), False),
        ((128, 64, 32), (64, 64, 32), False),
        ((128, 32, 32), (64, 32, 32), False),
        ((64, 128, 32), (64, 64, 32), False),
        ((64, 64, 32), (64, 32, 32), False),
        ((64, 32, 32), (64, 32, 32), False),
    ],
    C64: [
        ((128, 64, 16), (64, 64, 16), False),
        ((128, 48, 16), (64, 48, 16), False),
        ((128, 32, 16), (64, 32, 16), False),
        ((128, 16, 16), (64, 16, 16), False),
        ((64, 64, 16), (64, 32, 16), False),
        ((64, 32, 16), (64, 16, 16), False),
    ],
    F64: [
        ((128, 128, 32), (64, 128, 32), False),
        ((128, 64, 32), (128, 32, 32), False),
        ((64, 64, 32), (64, 32, 32), False),
        ((64, 64, 64), (64, 32, 64), False),
        ((64, 32, 32), (64, 16, 32), False),
    ],
    C128: [
        ((128, 64, 16), (64, 64, 16), False),
        ((64, 64, 16), (64, 32, 16), False),
        ((64, 32, 16), (64, 16, 16), False),
    ],
}
_Choice = tuple[Callable[[], float], Callable[[], list[Launch]]]  # An estimate, and a builder.
_CLUSTERS = ((1, 1), (2, 1), (1, 2))
_FEWEST_SPLIT_TERMS = 48  # Shorter float32 sums are more accurate, and no slower, by FMA.


def candidates(
    product: Product, config: Config, target: Target, *, kernel_splits: bool = False
) -> Iterator[Candidate]:
    """Every tiling and split that agrees with `config`."""
    found = choices(product, config, target, kernel_splits=kernel_splits)
    return (Candidate(estimate_ns(), build) for estimate_ns, build in found)


def splitting_candidates(product: Product, config: Config, target: Target) -> Iterable[Candidate]:
    """The same for the `split` kernel, which needs no packed planes."""
    if product.a.dtype.real is F32:
        return candidates(product, config, target, kernel_splits=True)
    if config.kernel:
        raise UnsupportedError(
            f"The split kernel takes float32 and complex64, not {product.a.dtype}. "
            'Use kernel="specialized".'
        )
    return ()


def choices(
    product: Product, config: Config, target: Target, *, kernel_splits: bool = False
) -> Iterator[_Choice]:
    """The same, with estimates that follow `RATES`, so that they can be fitted."""
    if not target.has_wgmma:
        raise UnsupportedError(
            f'The specialized kernel needs sm_90a, not {target.arch}. Use kernel="multistage".'
        )
    forms = [product] if kernel_splits else [product, *filter(None, _other_forms(product))]
    for form in forms:
        preparation = prepare(form, kernel_splits=kernel_splits)
        yield from _choices(form, preparation, product.label, config, target)


def _other_forms(product: Product) -> Iterator[Product | None]:
    """The same product in ways that spare packing an operand."""
    yield shifted(product)
    if type(product) is Product and not product.epilogue.reductions:
        yield product.transpose() if can_transpose(product.transpose()) else None


def _choices(
    product: Product, preparation: Preparation, label: str, config: Config, target: Target
) -> Iterator[_Choice]:
    packed, scheme, sum_dtype = preparation.product, preparation.scheme, preparation.sum_dtype
    room_bytes = product.workspace_budget_bytes - preparation.workspace_bytes
    is_short = (
        preparation.tiling_type is SplitTiling or scheme.planes > 1
    ) and product.terms < _FEWEST_SPLIT_TERMS
    if not config.pinned and (room_bytes < 0 or is_short):
        return
    estimator = Estimator(packed, sum_dtype, target)
    element_bytes = scheme.a.size_bytes
    is_shallow = preparation.tiling_type is Tiling and (
        scheme.planes == 3 or packed.a.depth * element_bytes <= 64
    )
    default_k = (64 if is_shallow else 128) // element_bytes
    layouts = (scheme, packed.a.k_major, packed.b.k_major)

    def estimate_ns(
        tiling: Tiling, tiles: int, steps: int, slices: int, stream: Stream | None
    ) -> float:
        around_ns = preparation.estimate_ns + split_k.finish_ns(product, sum_dtype, slices)
        return around_ns + estimator.main_ns(tiling, tiles, steps, slices, stream)

    for tiling in _tilings(preparation.tiling_type, *layouts, default_k, config):
        tile_k = tiling.threadblock[2]
        tiles = packed.tiles(*_cluster_tile(tiling, sum_dtype))
        steps, slots = packed.steps(tile_k), max(1, target.sm_count // tiling.cluster_blocks)
        counts = split_k.slice_counts(
            packed, sum_dtype, tiles, steps, tile_k, slots, config.split_k, room_bytes
        )
        divisions: list[tuple[int, Stream | None]] = [(count, None) for count in counts]
        for stream in stream_k.streams(packed, sum_dtype, tiles, steps, slots, config.split_k):
            if (
                config.split_k
                or math.prod(stream.sums(tiling).shape) * tiling.scheme.accumulator.size_bytes
                <= room_bytes
            ):
                divisions.append((1, stream))
        for division in divisions:
            yield (
                functools.partial(estimate_ns, tiling, tiles, steps, *division),
                functools.partial(
                    launches, label, product, preparation, tiling, *division, config, target
                ),
            )


@functools.lru_cache(maxsize=1024)
def _tilings(
    tiling_type: Callable[..., Tiling],
    scheme: Scheme,
    a_is_k_major: bool,
    b_is_k_major: bool,
    tile_k: int,
    config: Config,
) -> list[Tiling]:
    """The legal tilings that agree with `config`; if there are none, why the first is not."""
    clusters = [tuple(config.cluster)] if config.cluster else _CLUSTERS
    menu = list(shapes(tile_k, config))
    if tiling_type in (SplitTiling, DoubleTiling) and not (config.threadblock or config.warp):
        pingpong = config.schedule == "pingpong"
        own = [s for s in _PIECE_SHAPES[scheme.a] if not config.schedule or s[2] == pingpong]
        menu = own or menu
    choices = (
        (threadblock, warp, cluster, pingpong)
        for threadblock, warp, pingpong in menu
        for cluster in clusters
    )
    return legal(functools.partial(tiling_type, scheme, a_is_k_major, b_is_k_major), choices)


def shapes(tile_k: int, config: Config) -> Iterator[_Shape]:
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


def _cluster_tile(tiling: Tiling, sum_dtype: DType) -> tuple[int, int]:
    """Rows and columns of the output that one cluster computes."""
    (m, n, _), (cluster_m, cluster_n) = tiling.threadblock, tiling.cluster
    return (
        m * cluster_m,
        n * cluster_n * tiling.scheme.accumulator.size_bytes // sum_dtype.size_bytes,
    )


def launches(
    label: str,
    product: Product,
    preparation: Preparation,
    tiling: Tiling,
    slices: int,
    stream: Stream | None,
    config: Config,
    target: Target,
) -> list[Launch]:
    """Pack; the main launch, and its stand-in for operands that cannot be split; finish."""
    before, findings = preparation.launches(target)

    def main(sliced: Product) -> list[Launch]:
        packed = replace(
            preparation.product, epilogue=preparation.epilogue(sliced.epilogue), findings=findings
        )
        launch = _launch(
            packed, label, tiling, preparation.sum_dtype, stream, config.stages, target
        )
        launches = with_finish(packed, launch, target)
        if findings is None:
            return launches
        rerouted = replace(sliced, findings=findings, rerouted=True)
        return launches + multistage.stand_in(rerouted, target)

    return before + split_k.split(product, preparation.sum_dtype, slices, target, main)


def _launch(
    product: Product,
    label: str,
    tiling: Tiling,
    sum_dtype: DType,
    stream: Stream | None,
    stages: int | None,
    target: Target,
) -> Launch:
    tile_k, (rows, columns) = tiling.threadblock[2], _cluster_tile(tiling, sum_dtype)
    scheduler, walk, a_loader, b_loader, output_map = parts = (
        product.scheduler(rows, columns, tile_k),
        product.walk(tile_k),
        product.a.tma_loader("a", tiling.a),
        product.b.tma_loader("b", tiling.b),
        product.output_map(),
    )
    items = product.tiles(rows, columns) * product.slices
    wanted = max(items, stream.clusters if stream else 0)
    blocks = min(wanted, max(1, target.sm_count // tiling.cluster_blocks)) * tiling.cluster_blocks
    fragments, warps = tiling.fragments, 4 * tiling.consumers
    element_bytes = product.epilogue.leading_view.dtype.size_bytes
    room = stages_beside_tile(product, tiling, sum_dtype, element_bytes, target)
    stages_tile = runs_on_staged_tile(product.epilogue) and room >= (stages or 1)
    registers = (tiling.spare_registers, tiling.step_registers)
    driver, epilogue, arguments = fragment_driver(
        product.epilogue,
        fragments,
        sum_dtype,
        stages_tile=stages_tile,
        is_shifted=product.is_shifted,
    ) or rows_driver(product, fragments, sum_dtype, blocks, warps, *registers)
    guard, guard_arguments = product.guard()
    repair = product.repair()
    b_period = product.b_period(columns, tile_k, blocks) if tiling.cluster_blocks == 1 else 0
    spec = SpecializedSpec(
        label,
        tiling,
        scheduler.part,
        walk.part,
        a_loader.part,
        b_loader.part,
        output_map.part,
        epilogue,
        driver,
        guard,
        repair and repair.part,
        stream is not None,
        product.is_shifted,
    ).fitted(stages, b_period, target)
    arguments = (
        [argument for part in parts for argument in part.arguments] + arguments + guard_arguments
    )
    arguments += repair.arguments if repair else []
    arguments += stream.arguments(tiling, items) if stream else []
    if product.a.dtype.kind == "complex":
        arguments += [product.a.conjugations("a"), product.b.conjugations("b")]
    return Launch.of(spec, target.arch, blocks, arguments, spec.config(product.slices))
