"""Products on the `specialized` kernel: enumerate tilings, estimate each, build the chosen one."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from gencore.core.dtypes import F32, DType
from gencore.core.errors import UnsupportedError
from gencore.kernel.config import Config
from gencore.kernel.fragment_driver import fragment_driver, runs_on_staged_tile
from gencore.kernel.launch import Launch
from gencore.kernel.register_tilings import SplitTiling
from gencore.kernel.specialized import SpecializedSpec
from gencore.kernel.target import Target
from gencore.kernel.tiling import Tiling
from gencore.lower import multistage, specialized_menu, split_k, stream_k
from gencore.lower.clusters import cover, launched
from gencore.lower.driver import rows_driver, stages_beside_tile, with_finish
from gencore.lower.forms import forms
from gencore.lower.prepare import Preparation, TilingType, prepare
from gencore.lower.product import Candidate, Product
from gencore.lower.specialized_cost import Estimator
from gencore.lower.stream_k import Stream
from gencore.lower.tilings import legal

_FEWEST_SPLIT_TERMS = 48  # Shorter float32 sums are more accurate, and no slower, by FMA.


class Choice(NamedTuple):
    """A candidate whose estimate follows `RATES`, so that they can be fitted."""

    estimate_ns: Callable[[], float]
    surcharge: float
    build: Callable[[], list[Launch]]

    @property
    def candidate(self) -> Candidate:
        """With the estimate taken."""
        return Candidate(self.estimate_ns() * (1 + self.surcharge), self.build)


def candidates(
    product: Product, config: Config, target: Target, *, kernel_splits: bool = False
) -> list[Candidate]:
    """Every tiling and split that agrees with `config`."""
    return [x.candidate for x in choices(product, config, target, kernel_splits=kernel_splits)]


def splitting_candidates(product: Product, config: Config, target: Target) -> list[Candidate]:
    """The same for the `split` kernel, which needs no packed planes."""
    if product.a.dtype.real is F32:
        return candidates(product, config, target, kernel_splits=True)
    if config.kernel:
        raise UnsupportedError(
            f"The split kernel takes float32 and complex64, not {product.a.dtype}. "
            'Use kernel="specialized".'
        )
    return []


def choices(
    product: Product, config: Config, target: Target, *, kernel_splits: bool = False
) -> list[Choice]:
    """The same, before their estimates are taken."""
    if not target.has_wgmma:
        raise UnsupportedError(
            f"The {'split' if kernel_splits else 'specialized'} kernel needs sm_90a, not "
            f'{target.arch}. Use kernel="multistage".'
        )

    def of_form(form: Product, tiling_type: TilingType | None) -> list[Choice]:
        return list(_choices(form, prepare(form, tiling_type), product.label, config, target))

    ways = [(product, SplitTiling)] if kernel_splits else forms(product, config)
    return [choice for found in legal(of_form, ways) for choice in found]


def _choices(
    product: Product, preparation: Preparation, label: str, config: Config, target: Target
) -> Iterator[Choice]:
    packed, sum_dtype = preparation.product, preparation.sum_dtype
    room_bytes = product.workspace_budget_bytes - preparation.workspace_bytes
    is_split = preparation.tiling_type is SplitTiling or preparation.scheme.planes > 1
    if not config.pinned and (room_bytes < 0 or (is_split and product.terms < _FEWEST_SPLIT_TERMS)):
        return
    estimator = Estimator(packed, sum_dtype, target)

    def estimate_ns(
        tiling: Tiling, tiles: int, steps: int, slices: int, stream: Stream | None
    ) -> float:
        around_ns = preparation.estimate_ns + split_k.finish_ns(product, sum_dtype, slices)
        return around_ns + estimator.main_ns(tiling, tiles, steps, slices, stream)

    def build(tiling: Tiling, slices: int, stream: Stream | None) -> list[Launch]:
        return launches(label, product, preparation, tiling, slices, stream, config, target)

    def choice(
        tiling: Tiling, tiles: int, steps: int, slices: int, stream: Stream | None
    ) -> Choice:
        return Choice(
            functools.partial(estimate_ns, tiling, tiles, steps, slices, stream),
            specialized_menu.surcharge(tiling, packed, streams=stream is not None),
            functools.partial(build, tiling, slices, stream),
        )

    for tiling in specialized_menu.tilings(preparation, config):
        if product.is_shifted and tiling.warp[1] != tiling.threadblock[1]:
            continue  # One warpgroup would clear the leads of rows that another is reading.
        tile_k = tiling.threadblock[2]
        tiles = cover(packed, tiling, sum_dtype).items(packed)
        steps, slots = packed.steps(tile_k), target.clusters(tiling.cluster_blocks)
        if tiling.cluster_blocks > 2 and tiles > slots and not config.cluster:
            continue  # Such clusters leave some SMs unused.
        counts = split_k.slice_counts(
            packed, sum_dtype, tiles, steps, tile_k, slots, config.split_k, room_bytes
        )
        yield from (choice(tiling, tiles, steps, count, None) for count in counts)
        for stream in stream_k.streams(packed, sum_dtype, tiles, steps, slots, config):
            if config.split_k or stream.sums_bytes(tiling) <= room_bytes:
                yield choice(tiling, tiles, steps, 1, stream)
        if not (config.cluster or config.split_k) and counts[0] == 1:
            divided = specialized_menu.divided(tiling, tiles, steps, target)
            yield from (choice(each, tiles, steps, 1, None) for each in divided)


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
    tile_k, covered = tiling.threadblock[2], cover(product, tiling, sum_dtype)
    scheduler, walk, a_loader, b_loader, output_map = parts = (
        product.scheduler(covered.rows, covered.columns, tile_k, covered.run),
        product.walk(tile_k),
        product.tma_loader("a", tiling.a),
        product.tma_loader("b", tiling.b),
        product.output_map(),
    )
    items = covered.items(product) * product.slices
    blocks = launched(product, tiling, items, stream, target) * tiling.cluster_blocks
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
        sums_are_symmetric=_sums_are_symmetric(product, tiling),
    ) or rows_driver(product, fragments, sum_dtype, blocks, warps, *registers)
    guard, guard_arguments = product.guard()
    repair = product.repair()
    is_alone = tiling.cluster_blocks == 1
    b_period = product.b_period(covered.columns, tile_k, blocks) if is_alone else 0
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
        product.is_swapped,
        covered.paired,
    ).fitted(stages, b_period, target)
    arguments = (
        [argument for part in parts for argument in part.arguments] + arguments + guard_arguments
    )
    arguments += repair.arguments if repair else []
    if stream:
        timing = Estimator(product, sum_dtype, target).timing(tiling, stream.steps)
        arguments += stream.arguments(tiling, items, timing, target)
    arguments += product.a.prefetches("a", blocks) + product.b.prefetches("b", blocks)
    if tiling.tapers and spec.stages < 2 * len(product.a.segments):
        raise UnsupportedError("A square on the diagonal needs two stages for each segment.")
    if product.a.dtype.kind == "complex":
        arguments += [product.a.conjugations("a"), product.b.conjugations("b")]
    return Launch.of(spec, target.arch, blocks, arguments, spec.config(product.slices))


def _sums_are_symmetric(product: Product, tiling: Tiling) -> bool:
    """Segments, planes, and three or more blocks along K all add in an order that differs."""
    is_plain = product.a.dtype.size_bytes <= 2 and tiling.scheme.planes == 1
    return (
        is_plain
        and product.a == product.b
        and len(product.a.segments) == 1
        and tiling.cluster_k <= 2
    )
