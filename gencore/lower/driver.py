"""A product's epilogue in either matrix kernel: its driver, and the launch that finishes totals."""

from dataclasses import replace

from gencore.core.dtypes import DType
from gencore.kernel import drivers
from gencore.kernel.epilogue import EpilogueSpec
from gencore.kernel.launch import Launch
from gencore.kernel.params import Argument
from gencore.kernel.partials import Coverage
from gencore.kernel.target import Target
from gencore.kernel.tiling import Tiling
from gencore.lower.product import Product
from gencore.lower.reduce import finish


def _coverage(product: Product) -> Coverage:
    return Coverage(product.batches, product.rows, product.columns, product.column_axes)


def can_reduce(product: Product) -> bool:
    """Whether a matrix kernel can do the reductions of the product's epilogue."""
    coverage, epilogue = _coverage(product), product.epilogue
    return not epilogue.triangle and all(coverage.sides(r.view) for r in epilogue.reductions)


def rows_driver(
    product: Product,
    fragments: drivers.Fragments,
    sum_dtype: DType,
    blocks: int = 0,
    warps: int = 0,
    spare_registers: int | None = None,
    freed_registers: int = 0,
) -> tuple[drivers.RowsDriver, EpilogueSpec, list[Argument]]:
    """The general driver.

    A persistent kernel gives its blocks, their warps that run the epilogue, the registers that a
    lane has to spare while it multiplies, and those that it then frees.
    """
    coverage = replace(_coverage(product), blocks=blocks, warps=warps)
    return drivers.rows_driver(
        product.epilogue, fragments, sum_dtype, coverage, spare_registers, freed_registers
    )


def stages_beside_tile(
    product: Product, tiling: Tiling, sum_dtype: DType, element_bytes: int, target: Target
) -> int:
    """The stages that the `specialized` kernel has if it stages whole tiles, or 0 if too few."""
    stages = tiling.stages_beside(element_bytes, target)
    # Short sums gain more from the epilogue than they lose, and wide types have long steps.
    is_modest = product.steps(tiling.threadblock[2]) <= 32 or tiling.scheme.a.size_bytes >= 4
    is_plain = sum_dtype is tiling.scheme.accumulator and not product.is_shifted
    is_enough = stages >= (3 if is_modest else 4)
    # A few inputs wait in registers, which is sooner than through shared memory.
    is_held = tiling.fragments.registers <= 16 and not product.epilogue.triangle
    return stages if is_enough and is_plain and not is_held else 0


def with_finish(product: Product, main: Launch, target: Target) -> list[Launch]:
    """The product's launch, and those that finish its reductions."""
    views = {argument.field.name: argument.views for argument in main.arguments}
    parts = [views[f"total{number}"][0] for number in range(len(product.epilogue.reductions))]
    return [main, *finish(product.epilogue, parts, target, product.guard())]
