"""Turns any product into one that TMA can load and wgmma can multiply, packing what must be."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from gencore.core.dtypes import C64, F32, FP8, DType
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import View
from gencore.kernel.launch import Launch
from gencore.kernel.pack import PLANES, Encoding
from gencore.kernel.target import Target
from gencore.kernel.wgmma import Scheme
from gencore.lower import scaling
from gencore.lower.matrices import Matrices
from gencore.lower.pack import Packing, pack_launch
from gencore.lower.product import Product
from gencore.lower.rates import RATES
from gencore.ops.epilogue import Epilogue

_FEWEST_SCALED_PRODUCTS = 2**30


@dataclass(frozen=True)
class Preparation:
    """A product as the `specialized` kernel sees it, and the packing that gets it there."""

    product: Product
    sum_dtype: DType
    encoding: Encoding
    packings: tuple[Packing, ...]

    @cached_property
    def scheme(self) -> Scheme:
        """Every product of two planes that matters at the type's precision, the smallest first."""
        a, b, planes = self.product.a.dtype, self.product.b.dtype, PLANES[self.encoding]
        products = tuple(
            (i, level - i) for level in reversed(range(planes)) for i in range(level + 1)
        )
        return Scheme(a, b, products, planes > 1 or (a in FP8 and self.product.precision != "fast"))

    @property
    def workspace_bytes(self) -> int:
        """The packed operands."""
        return sum(packing.packed.buffer.size_bytes for packing in self.packings)

    @property
    def estimate_ns(self) -> float:
        """The launches around the main one."""
        launches = bool(self.packings) + {"copy": 0, "split": 0.5, "scaled": 2.5}[self.encoding]
        traffic_bytes = sum(packing.traffic_bytes for packing in self.packings)
        return launches * RATES.pack_ns + traffic_bytes / RATES.pack_bytes

    def launches(self, target: Target) -> tuple[list[Launch], View | None]:
        """What runs before the main launch, and `pack`'s findings if its encoding can fail."""
        if not self.packings:
            return [], None
        launch, findings = pack_launch(self.packings, target)
        scaled = ((p.distinct, p.largest) for p in self.packings if p.largest)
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
    can_scale = a.dtype is F32 and all(not x.is_implicit and len(x.segments) == 1 for x in (a, b))
    is_large = math.prod(product.epilogue.shape) * product.terms >= _FEWEST_SCALED_PRODUCTS
    return "scaled" if product.precision == "fast" and can_scale and is_large else "split"


def prepare(product: Product) -> Preparation:
    """Raises UnsupportedError for the types and precisions that wgmma does not serve."""
    dtype = product.a.dtype
    if product.precision == "ieee" or dtype.real.size_bytes > 4:
        what = 'precision="ieee"' if product.precision == "ieee" else dtype
        raise UnsupportedError(
            f'The specialized kernel cannot serve {what}. Use kernel="multistage".'
        )
    encoding = _encoding(product)
    packings: list[Packing] = []

    def packed(view: View, *, expand: bool) -> View:
        # A's pairs (re, im) are every other line of its conjugate's expansion.
        if dtype is C64 and not expand:
            for packing in packings:
                if packing.expand and packing.source == view.conj():
                    return packing.packed.narrow(-2, 0, view.shape[-2], 2)
        buffers = list(dict.fromkeys([*(p.source.buffer for p in packings), view.buffer]))
        wanted = Packing(view, encoding, expand, buffers.index(view.buffer))
        if wanted not in packings:
            packings.append(wanted)
        return packings[packings.index(wanted)].packed

    def ready(operand: Matrices, *, expand: bool) -> Matrices:
        # Only 16-bit numbers can be read across K. Complex ones pair up along it, and a
        # scale holds along it.
        if dtype is C64 or encoding == "scaled" or (encoding == "copy" and dtype.size_bytes != 2):
            operand = operand.along_k()
        is_plain = encoding == "copy" and dtype is not C64
        return operand.with_stored(
            [
                view if is_plain and operand.tma_takes(view) else packed(view, expand=expand)
                for view in operand.stored
            ]
        )

    b = ready(product.b, expand=dtype is C64)
    a = ready(product.a, expand=False)
    sum_dtype = C64 if dtype is C64 else Scheme(a.dtype, b.dtype).accumulator
    return Preparation(replace(product, a=a, b=b), sum_dtype, encoding, tuple(packings))
