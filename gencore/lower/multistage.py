"""Products on the `multistage` kernel: enumerate tilings, estimate each, build the chosen one."""

import functools
from collections.abc import Iterator

from gencore.core.arithmetic import ceil_div
from gencore.core.errors import UnsupportedError
from gencore.kernel.config import Config
from gencore.kernel.launch import Launch
from gencore.kernel.multipliers import Layout, Multiplier
from gencore.kernel.multistage import MultistageSpec, Tiling
from gencore.kernel.target import Target
from gencore.lower import split_k
from gencore.lower.driver import rows_driver, with_finish
from gencore.lower.multistage_cost import Estimator
from gencore.lower.product import Candidate, Product
from gencore.lower.tilings import legal


def candidates(product: Product, config: Config, target: Target) -> Iterator[Candidate]:
    """Every tiling and split that agrees with `config`."""
    if config.schedule or tuple(config.cluster or (1, 1)) != (1, 1):
        raise UnsupportedError(
            "The multistage kernel has no cluster or schedule. Leave them out of the configuration."
        )
    if config.split_k == "stream":
        raise UnsupportedError('The multistage kernel has no split_k="stream". Give a number.')
    sum_dtype = Multiplier.of(product.a.dtype, product.precision).accumulator
    estimator, room_bytes = Estimator(product, sum_dtype, target), product.workspace_budget_bytes
    for tiling in _tilings_of(product, config):
        (m, n, k), stages = tiling.threadblock, config.stages or tiling.default_stages(target)
        tiles, steps = product.tiles(m, n), product.steps(k)
        # The splits that are tried fill these slots once, twice and three times.
        slots = target.sm_count * ceil_div(tiling.resident_blocks(stages, target), 3)
        main = functools.partial(_launches, tiling, stages, target)
        for slices in split_k.slice_counts(
            product, sum_dtype, tiles, steps, k, slots, config.split_k, room_bytes
        ):
            yield Candidate(
                estimator.main_ns(tiling, stages, slices)
                + split_k.finish_ns(product, sum_dtype, slices),
                functools.partial(split_k.split, product, sum_dtype, slices, target, main),
            )


def stand_in(product: Product, target: Target) -> list[Launch]:
    """The best launch for a guarded product, with the slices that it has, and any finish."""
    estimator = Estimator(product, product.a.dtype, target)
    tiling = min(
        _tilings_of(product, Config()),
        key=lambda each: estimator.main_ns(each, each.default_stages(target), product.slices),
    )
    return _launches(tiling, tiling.default_stages(target), target, product)


def _tilings_of(product: Product, config: Config) -> list[Tiling]:
    multiplier = Multiplier.of(product.a.dtype, product.precision)
    return _tilings(multiplier, (product.a.layout, product.b.layout), config)


@functools.lru_cache(maxsize=1024)
def _tilings(
    multiplier: Multiplier, layouts: tuple[Layout, Layout], config: Config
) -> list[Tiling]:
    tilings = legal(functools.partial(Tiling, multiplier, layouts), _shapes(multiplier, config))
    return [tiling for tiling in tilings if not tiling.spills] or tilings


def _shapes(
    multiplier: Multiplier, config: Config
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """(threadblock, warp) for whatever `config` leaves open."""
    if config.threadblock and config.warp:
        yield tuple(config.threadblock), tuple(config.warp)
    elif config.threadblock:
        m, n, k = config.threadblock
        for down, across in ((2, 2), (2, 4), (4, 2), (1, 4), (4, 1), (1, 2), (2, 1), (1, 1)):
            yield (m, n, k), (max(1, m // down), max(1, n // across), k)
    elif config.warp:
        m, n, k = config.warp
        yield (2 * m, 2 * n, k), (m, n, k)
    else:
        yield from multiplier.tiles


def _launches(tiling: Tiling, stages: int, target: Target, product: Product) -> list[Launch]:
    m, n, k = tiling.threadblock
    scheduler, walk, a_map, b_map, output_map = parts = (
        product.scheduler(m, n, k),
        product.walk(k),
        product.a.index_map("a"),
        product.b.index_map("b"),
        product.output_map(),
    )
    driver, epilogue, arguments = rows_driver(
        product, tiling.fragments, tiling.multiplier.accumulator
    )
    guard, guard_arguments = product.guard()
    blocks = product.tiles(m, n) * product.slices
    # Blocks that start while an earlier kernel drains fill the first SMs that have room, so a small
    # grid is spread evenly only if no SM can hold more than its share.
    resident = min(tiling.resident_blocks(stages, target), ceil_div(blocks, target.sm_count))
    if guard:  # A stand-in's blocks take tiles in turn, and the SM with the most sets the time.
        resident = min(
            range(resident, resident // 2, -1),
            key=lambda n: n * ceil_div(blocks, n * target.sm_count),
        )
    spec = MultistageSpec(
        product.label,
        tiling,
        scheduler.part,
        walk.part,
        a_map.part,
        b_map.part,
        output_map.part,
        epilogue,
        driver,
        guard,
        stages,
        resident,
        target.block_bytes(resident + 1) + 256,
    )
    spec.check(target)
    if spec.is_persistent:
        blocks = min(blocks, resident * target.sm_count)
    arguments = [each for part in parts for each in part.arguments] + arguments + guard_arguments
    launch = Launch.of(spec, target.arch, blocks, arguments, spec.config(product.slices))
    return with_finish(product, launch, target)
