"""Turns any product into one that the `specialized` kernel can load, packing what must be."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from gencore.core.dtypes import C64, F32, F64, FP8, DType
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import View
from gencore.kernel.launch import Launch
from gencore.kernel.pack import PLANES, Encoding
from gencore.kernel.register_tilings import DoubleTiling, SplitTiling, TransposingTiling
from gencore.kernel.tapered import StripTiling, TaperedTiling
from gencore.kernel.target import Target
from gencore.kernel.tiling import Tiling
from gencore.kernel.wgmma import Scheme
from gencore.lower import scaling
from gencore.lower.matrices import Matrices
from gencore.lower.pack import Packing, pack_launch
from gencore.lower.product import Product
from gencore.lower.rates import RATES
from gencore.ops.epilogue import Epilogue

TilingType = Callable[..., Tiling]

_FEWEST_SCALED_PRODUCTS = 2**30


@dataclass(frozen=True)
class Preparation:
    """A product as the `specialized` kernel sees it, and the packing that gets it there."""

    product: Product
    sum_dtype: DType
    tiling_type: TilingType
    encoding: Encoding
    packings: tuple[Packing, ...]

    @cached_property
    def scheme(self) -> Scheme:
        """What a stage holds."""
        a, b, planes = self.product.a.dtype, self.product.b.dtype, PLANES[self.encoding]
        if planes > 1:
            return Scheme.of_planes(a, planes)
        return Scheme(a, b, promoted=a in FP8 and self.product.precision != "fast")

    @property
    def workspace_bytes(self) -> int:
        """The packed operands."""
        return sum(packing.packed.buffer.size_bytes for packing in self.packings)

    @property
    def estimate_ns(self) -> float:
        """The launches around the main one."""
        launches = bool(self.packings) + 0.5 * (self.encoding != "copy")
        launches += sum(bool(p.largest and not p.measures) for p in self.packings)
        traffic_bytes = sum(packing.traffic_bytes for packing in self.packings)
        crosses = any(abs(packing.source.strides[-1]) > 1 for packing in self.packings)
        return (
            launches * RATES.pack_ns
            + crosses * RATES.crossing_ns
            + traffic_bytes / RATES.pack_bytes
        )

    def launches(self, target: Target) -> tuple[list[Launch], View | None]:
        """What runs before the main launch, and `pack`'s findings if its encoding can fail."""
        if not self.packings:
            return [], None
        launch, findings = pack_launch(self.packings, target)
        scaled = ((p.distinct, p.largest) for p in self.packings if p.largest and not p.measures)
        measuring = [each for views in scaled for each in scaling.measure(*views, target)]
        return [*measuring, launch], findings

    def epilogue(self, plain: Epilogue) -> Epilogue:
        """What turns the sums of the packed operands into the results of `plain`."""
        largest = [p.largest for p in self.packings if p.largest]  # B's, then A's unless it is B.
        return scaling.unscaled(plain, largest[-1], largest[0]) if largest else plain


def _encoding(product: Product) -> Encoding:
    a, b = product.a, product.b
    if a.dtype.real is not F32 or product.precision == "tf32":
        return "copy"
    # A scale belongs to a whole row of one real matrix, and finding it takes more launches.
    can_scale = a.dtype is F32 and product.terms == a.depth and not (a.is_implicit or b.is_implicit)
    is_large = math.prod(product.epilogue.shape) * product.terms >= _FEWEST_SCALED_PRODUCTS
    return "scaled" if product.precision == "fast" and can_scale and is_large else "split"


def prepare(product: Product, tiling_type: TilingType | None = None) -> Preparation:
    """For the type's usual tilings, unless others are named. Refuses precision="ieee"."""
    if product.precision == "ieee":
        raise UnsupportedError(
            'The tensor cores cannot serve precision="ieee". Use kernel="multistage".'
        )
    dtype = product.a.dtype
    tiling_type = tiling_type or (DoubleTiling if dtype.real is F64 else Tiling)
    encoding = "copy" if tiling_type is SplitTiling else _encoding(product)
    expands = dtype is C64 and tiling_type is Tiling
    packings: list[Packing] = []

    def packed(view: View, *, expand: bool) -> View:
        # A's pairs (re, im) are every other line of its conjugate's expansion.
        if expands and not expand:
            for packing in packings:
                if packing.expand and packing.source == view.conj():
                    return packing.packed.narrow(-2, 0, view.shape[-2], 2)
        buffers = list(dict.fromkeys([*(p.source.buffer for p in packings), view.buffer]))
        wanted = Packing(view, encoding, expand, buffers.index(view.buffer))
        if wanted not in packings:
            packings.append(wanted)
        result = packings[packings.index(wanted)].packed
        return result if expands or dtype.kind != "complex" else _as_complex(result, view)

    def ready(operand: Matrices, *, expand: bool) -> Matrices:
        # wgmma reads only 16-bit numbers across K. Complex ones pair up along it, and a
        # scale holds along it.
        is_across = dtype.size_bytes == 2 or (encoding == "split" and not expands)
        if tiling_type in (Tiling, TaperedTiling, StripTiling, TransposingTiling) and not is_across:
            operand = operand.along_k()
        is_plain = encoding == "copy" and not expands
        return operand.with_stored(
            [
                view if is_plain and operand.tma_takes(view) else packed(view, expand=expand)
                for view in operand.stored
            ]
        )

    b = ready(product.b, expand=expands)
    a = product.a if tiling_type is TransposingTiling else ready(product.a, expand=False)
    sum_dtype = C64 if expands else Scheme(a.dtype, b.dtype).accumulator
    return Preparation(
        replace(product, a=a, b=b), sum_dtype, tiling_type, encoding, tuple(packings)
    )


def _as_complex(pairs: View, source: View) -> View:
    """The packed (re, im) pairs of `source` as the numbers that they are."""
    strides = (*(step // 2 for step in pairs.strides[:-1]), 1)
    return replace(pairs, dtype=source.dtype, shape=source.shape, strides=strides)
