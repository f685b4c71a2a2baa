"""The forms in which the `specialized` kernel can take one product."""

import math
from collections.abc import Iterator
from dataclasses import replace

from gencore.core.dtypes import F32
from gencore.kernel.config import Config
from gencore.kernel.register_tilings import TransposingTiling
from gencore.kernel.tapered import StripTiling, TaperedTiling
from gencore.kernel.wgmma import ATOM_M
from gencore.lower.prepare import TilingType
from gencore.lower.product import Product
from gencore.lower.shifted import shifted

_MOST_STRIPPED_ELEMENTS = 2048**2  # With more, clusters no longer share every square.
_MOST_SWAPPED_ROWS = 2048  # With more, the rows that the last tiles waste hardly count.
_FEWEST_SWAPPED_TERMS = 512  # Shorter sums lose more by storing across the lines.


def forms(product: Product, config: Config) -> Iterator[tuple[Product, TilingType | None]]:
    """The product as it is, tapered, in any way that spares packing an operand, and swapped."""
    yield product, None
    if product.epilogue.triangle and product.a.dtype.size_bytes <= 2:
        is_one_operand = product.a == product.b and len(product.a.segments) == 1
        is_small = math.prod(product.epilogue.shape) <= _MOST_STRIPPED_ELEMENTS
        for tapered in (TaperedTiling, StripTiling)[: 1 + (is_one_operand and is_small)]:
            yield replace(product, diagonal_items=tapered.diagonal_items(product.rows)), tapered
    if type(product) is not Product or product.epilogue.triangle:
        return
    if in_place := shifted(product):
        yield in_place, None
    if product.a.dtype is F32 and product.precision == "tf32":
        for form in [product] if product.epilogue.reductions else [product, product.transpose()]:
            if not form.a.k_major and all(map(form.a.tma_takes, form.a.stored)):
                yield form, TransposingTiling
    if product.a.dtype.size_bytes <= 2 and _may_swap(product, config):
        yield replace(product.transpose(), is_swapped=True), None


def _may_swap(product: Product, config: Config) -> bool:
    """An instruction has 64 rows but any 16 columns, so the transpose has tiles of more heights."""
    if product.epilogue.reductions:
        return False
    if pinned := config.threadblock or config.warp:
        return pinned[0] % ATOM_M > 0
    return product.rows <= _MOST_SWAPPED_ROWS and product.terms >= _FEWEST_SWAPPED_TERMS
