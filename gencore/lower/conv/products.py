"""The passes of a convolution as matrix products."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from gencore.core.arithmetic import ceil_div
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import Shape, TensorSpec, View, contiguous_strides, merged_shape
from gencore.kernel import params
from gencore.kernel.config import Config, KernelName
from gencore.kernel.convolution import Digit, InterleavedScheduler, TapWalk
from gencore.kernel.parts import Bound
from gencore.kernel.tensor_map import tma_can_address
from gencore.lower import gemm
from gencore.lower.conv.geometry import Geometry, Window, with_axes_merged
from gencore.lower.conv.placement import Panels, Placement
from gencore.lower.conv.windows import PANEL_CHANNELS, Windows
from gencore.lower.matrices import Matrices
from gencore.lower.product import Product
from gencore.ops.convolution import Convolution
from gencore.ops.epilogue import Epilogue

_FEWEST_MATRIX_CHANNELS = 8
_FEWEST_IMAGE_PIXELS = 40  # An image's last step along K is filled up with zeros.


@dataclass(frozen=True, kw_only=True)
class ConvolutionProduct(Product):
    """A product of windows. As it stands it is wgrad: dy times the windows, summed over pixels."""

    geometry: Geometry
    placement: Placement

    @cached_property
    def placed(self) -> Placement:
        """`placement`, with the holes that fill up each tap's channels once TMA is to load them."""
        b, geometry = self.b, self.geometry
        has_holes = isinstance(b, Windows) and not b.k_major and geometry.inputs % b.line
        if self.placement.panels or not has_holes or geometry.taps == 1:
            return self.placement
        return replace(self.placement, panels=Panels(1, PANEL_CHANNELS, geometry.inputs))

    @cached_property
    def batches(self) -> tuple[int, ...]:
        return self.geometry.phases, self.geometry.groups

    @cached_property
    def rows(self) -> int:
        return self.placed.row_count

    @cached_property
    def columns(self) -> int:
        return self.placed.column_count

    @property
    def column_axes(self) -> int:
        return len(self.epilogue.shape) - self.placed.columns[0].axis

    def output_map(self) -> Bound:
        shape = self.epilogue.shape
        is_plain = len(shape) == 5 and self.placed == Placement.dense(shape, 4)
        return super().output_map() if is_plain else self.placed.output_map(shape)


@dataclass(frozen=True, kw_only=True)
class TapProduct(ConvolutionProduct):
    """fprop or dgrad: the windows times the filters, summed over taps and channels."""

    @cached_property
    def most_taps(self) -> int:
        """In one phase."""
        return math.prod(ceil_div(window.taps, window.period) for window in self.geometry.windows)

    @property
    def terms(self) -> int:
        return self.a.depth * self.most_taps

    @property
    def occupancy(self) -> float:
        return self.geometry.taps / (self.geometry.phases * self.most_taps)

    @property
    def is_phased(self) -> bool:
        return self.geometry.phases > 1

    def steps(self, tile_k: int) -> int:
        return ceil_div(self.a.depth, tile_k) * self.most_taps

    def scheduler(self, rows: int, columns: int, tile_k: int, run: int = 1) -> Bound:
        in_order = super().scheduler(rows, columns, tile_k, run)
        if self.geometry.phases == 1:
            part = InterleavedScheduler(rows, columns, 0)
            return in_order._replace(part=part) if self.geometry.groups > 1 else in_order
        windows = self.geometry.windows[::-1]
        items = self.tiles(rows, columns) * self.slices // self.geometry.phases
        for window in windows:
            params.check_index("stride times dilation", window.phases * (window.dilation + 2))
        arguments = [
            params.divisor("phases", [w.phases for w in windows], "phases along each axis"),
            params.divisor("periods", [w.period for w in windows], "between a phase's taps"),
            params.integer("leads", [w.lead for w in windows], "tap 0's place in its window"),
            params.integer("phase_items", items, "the number of tiles in a phase"),
            params.divisor("slices", self.slices, "the number of slices"),
        ]
        part = InterleavedScheduler(rows, columns, len(windows))
        return Bound(part, in_order.arguments + arguments)

    def walk(self, tile_k: int) -> Bound:
        geometry, windows = self.geometry, self.geometry.windows[::-1]
        taps = [window.taps for window in windows]
        first, sign = (geometry.taps - 1, -1) if geometry.direction == "dgrad" else (0, 1)
        steps = [sign * step for step in contiguous_strides(taps[::-1])[::-1]]
        dilations = [window.dilation for window in windows]
        return _tap_walk(self, tile_k, taps, dilations, first, steps)


@dataclass(frozen=True, kw_only=True)
class _ImageProduct(ConvolutionProduct):
    """A pointwise wgrad whose operands are a matrix for each image, which it walks like taps."""

    @property
    def terms(self) -> int:
        return self.a.depth * self.geometry.images

    def steps(self, tile_k: int) -> int:
        return ceil_div(self.a.depth, tile_k) * self.geometry.images

    def walk(self, tile_k: int) -> Bound:
        return _tap_walk(self, tile_k, [self.geometry.images], [0], 0, [1])


def _tap_walk(
    product: Product,
    tile_k: int,
    taps: list[int],
    dilations: list[int],
    first_matrix: int,
    matrix_steps: list[int],
) -> Bound:
    depth, is_phased = product.a.depth, product.is_phased
    params.check_index("the number of steps along K", product.steps(tile_k))
    arguments = [
        params.integer("tap_channels", depth, "channels of a tap"),
        params.divisor("tap_steps", ceil_div(depth, tile_k), "steps for one tap"),
        (params.integer if is_phased else params.divisor)("taps", taps, "taps along each axis"),
        params.integer("dilations", dilations, "their distances"),
        params.integer("first_matrix", first_matrix, "the filters' matrix for the first tap"),
        params.integer("matrix_steps", matrix_steps, "how far each axis moves among the matrices"),
    ]
    return Bound(TapWalk(len(taps), is_phased), arguments)


def convolution_products(
    problem: Convolution, operands: tuple[View, View], epilogue: Epilogue
) -> Iterable[Product]:
    """A plain matrix product if the windows are single pixels, or else one of windows."""
    geometry = Geometry.of(problem, operands, epilogue)
    is_narrow = (
        geometry.groups > 1 and min(geometry.inputs, geometry.outputs) < _FEWEST_MATRIX_CHANNELS
    )
    if geometry.is_pointwise and not is_narrow and (products := _matrix_products(geometry)):
        return products
    if geometry.direction == "wgrad":
        return [_pixel_product(geometry)]
    filters = geometry.other
    if len(merged_shape([filters], range(2, len(filters.shape) - 2))) < 2:
        return [_tap_product(geometry)]
    # Kernels count all the taps along one axis.
    dense = View.of("filters", TensorSpec(filters.shape, filters.dtype))
    product = _tap_product(replace(geometry, other=dense))
    return [replace(product, copies=(Epilogue.copy(filters, dense),))]


def geometry_of(product: Product, config: Config, kernel: KernelName) -> Geometry | None:
    """What a kernel that only convolves starts from. None if it should make no offer."""
    if isinstance(product, ConvolutionProduct):
        return product.geometry
    if config.kernel == kernel:
        raise UnsupportedError(
            f"The {kernel} kernel serves only convolutions that are no plain matrix product, and "
            f'this {product.name} is one. Use kernel="specialized" or "multistage".'
        )
    return None


def _tap_product(geometry: Geometry) -> TapProduct:
    """Pixels are the rows, or the columns if the result runs along them."""
    windows = Windows((geometry.source,), True, geometry.windows)
    filters = Matrices.of((filter_matrices(geometry),))
    epilogue, rank = geometry.epilogue, len(geometry.epilogue.shape)
    if geometry.phases == 1:
        sizes = merged_shape(epilogue.views, range(3, rank - 1)) or (1,)
        epilogue = epilogue.map_views(lambda view: with_axes_merged(view, 3, sizes, rank - 4))
        rank = len(epilogue.shape)
    operands, first_column = [windows, filters], rank - 1
    if geometry.pixels_are_fastest:
        order = (0, 1, 2, rank - 1, *range(3, rank - 1))
        epilogue = epilogue.map_views(lambda view: view.permute(order))
        operands, first_column = operands[::-1], 4
    placement = Placement.dense(epilogue.shape, first_column)
    if geometry.phases > 1:
        placement = _phased(placement, geometry)
        if geometry.pixels_are_fastest:  # Adjacent columns are not adjacent pixels: no vectors.
            epilogue = epilogue.map_views(lambda view: view.reshaped((*view.shape, 1)))
    return TapProduct(
        geometry.name,
        operands[0],
        operands[1],
        epilogue,
        geometry.precision,
        geometry=geometry,
        placement=placement,
    )


def _pixel_product(geometry: Geometry) -> ConvolutionProduct:
    """Filters are the rows. The columns are the channels of each tap."""
    dy, epilogue = geometry.other, geometry.epilogue
    kind = ConvolutionProduct
    sources: Matrices = Windows((geometry.source,), False, geometry.windows)
    if matrices := _pixel_matrices(dy):
        gradients = Matrices.of((matrices,))
    elif by_image := _image_matrices(geometry):
        kind, (gradients, sources) = _ImageProduct, by_image
    else:
        gradients = Windows((dy,), False, tuple(map(Window, dy.shape[2:-2])))
    has_holes = geometry.taps > 1 and geometry.inputs % PANEL_CHANNELS > 0
    merged = range(4, len(epilogue.shape) - has_holes)
    sizes = merged_shape(epilogue.views, merged) or (1,)
    epilogue = epilogue.map_views(lambda view: with_axes_merged(view, 4, sizes, len(merged)))
    return kind(
        geometry.name,
        gradients,
        sources,
        epilogue,
        geometry.precision,
        geometry=geometry,
        placement=Placement.dense(epilogue.shape, 4),
    )


def _image_matrices(geometry: Geometry) -> list[Matrices] | None:
    """dy and x as (1, groups, images, channels, pixels), if TMA can then read them in place."""
    pixels, found = math.prod(geometry.other.shape[2:-2]), []
    if not geometry.is_pointwise or pixels < _FEWEST_IMAGE_PIXELS:
        return None
    for view in (geometry.other, geometry.source):
        flat = view.reshape((1, view.shape[1], pixels, *view.shape[-2:]))
        if not (flat and tma_can_address(matrices := flat.permute((0, 3, 1, 4, 2)))):
            return None
        found.append(Matrices((matrices,), True))
    return found


def _phased(placement: Placement, geometry: Geometry) -> Placement:
    """Each spatial digit counts the positions of one phase."""
    rows, columns = placement.rows, placement.columns
    images, *spatial = columns if geometry.pixels_are_fastest else rows
    digits = [
        Digit(window.positions, digit.axis, window.phases)
        for digit, window in zip(spatial, geometry.windows, strict=True)
    ]
    return Placement(
        rows if geometry.pixels_are_fastest else (images, *digits),
        (images, *digits) if geometry.pixels_are_fastest else columns,
        bounded=tuple((digit.axis, 0) for digit in digits if digit.step > 1),
        phased=tuple(digit.axis for digit in digits),
    )


def filter_matrices(geometry: Geometry) -> View:
    """(1, groups, taps, outputs, inputs)."""
    return with_axes_merged(geometry.other, 2, (geometry.taps,), len(geometry.windows))


def _pixel_matrices(pixels: View) -> View | None:
    """(1, 1, groups, channels, pixels), if the pixels of all images lie evenly."""
    flat = pixels.reshape((1, 1, math.prod(pixels.shape[:-2]), *pixels.shape[-2:]))
    return flat and flat.permute((0, 1, 3, 4, 2))


def _matrix_products(geometry: Geometry) -> Iterable[Product] | None:
    """A pointwise convolution as a batch of matrix products, if its layouts allow that."""
    groups, epilogue = geometry.groups, geometry.epilogue
    if geometry.direction == "wgrad":
        a, b = _pixel_matrices(geometry.other), _pixel_matrices(geometry.source)
        shape: Shape = (1, 1, groups, geometry.outputs, geometry.inputs)
    else:
        pixels = (geometry.images, math.prod(geometry.source.shape[2:-2]))
        a = geometry.source.reshape((*pixels, groups, geometry.inputs))
        a = a and a.permute((2, 0, 1, 3))
        b = geometry.other.reshape((groups, 1, geometry.outputs, geometry.inputs))
        shape = (groups, *pixels, geometry.outputs)
    if a is None or b is None or not all(view.reshape(shape) for view in epilogue.views):
        return None
    epilogue = epilogue.map_views(lambda view: view.reshaped(shape))
    return gemm.matrix_products(geometry.name, [a], [b], epilogue, geometry.precision)
