"""Convolutions on the `halo` kernel: fold them if that helps, then enumerate and build."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gencore.core.arithmetic import ceil_div, round_up
from gencore.core.dtypes import BF16, F16, F32
from gencore.core.errors import UnsupportedError
from gencore.kernel import params
from gencore.kernel.config import Config
from gencore.kernel.convolution import Repair
from gencore.kernel.halo import PixelHalo, TapHalo
from gencore.kernel.launch import Launch
from gencore.kernel.parts import Bound
from gencore.kernel.target import Target
from gencore.kernel.tensor_map import MAX_BOX, MAX_IM2COL_STRIDE
from gencore.kernel.tiling import Tiling
from gencore.kernel.wgmma import OperandTile
from gencore.lower import specialized, specialized_menu, split_k
from gencore.lower.conv import folding
from gencore.lower.conv.folding import Folded
from gencore.lower.conv.geometry import Geometry, Window, source_arguments
from gencore.lower.conv.halo_cost import estimate_ns
from gencore.lower.conv.placement import Panels
from gencore.lower.conv.products import ConvolutionProduct, TapProduct, filter_matrices, geometry_of
from gencore.lower.conv.windows import Windows
from gencore.lower.driver import can_reduce
from gencore.lower.matrices import Matrices
from gencore.lower.prepare import Preparation, prepare
from gencore.lower.product import Candidate, Product
from gencore.lower.specialized import Choice
from gencore.lower.specialized_menu import Shapes
from gencore.lower.tilings import legal

_LINES = (64, 32, 16)  # Channels of a pixel that one load may take.
_MAX_ROW_TAPS = 16
_MAX_FOLDED_CHANNELS = 16


@dataclass(frozen=True, kw_only=True)
class _RowProduct(TapProduct):
    """Its geometry has one tap for each row of the filters, whose planes are the row's taps."""

    true: Geometry | None

    def b_period(self, columns: int, tile_k: int, blocks: int) -> int:
        is_same = self.slices == 1 and self.columns <= columns and blocks % self.batches[1] == 0
        return self.steps(tile_k) if is_same else 0

    def repair(self) -> Bound | None:
        if (true := self.true) is None:
            return None
        *outer, groups, inputs = true.source.shape[1:]
        filters = true.flipped_filters()
        arguments = [
            *source_arguments(true.source.reshaped((*outer, groups * inputs)), true.windows),
            params.pointer("filters", filters, "the true ones: (groups, taps..., outputs, inputs)"),
            params.long("filter_strides", filters.strides[1:], "their strides, in elements"),
            params.integer("all_taps", true.taps, "their taps"),
            params.integer("inputs", inputs, "a true group's channels in the source"),
            params.divisor("outputs", true.outputs, "its channels in the result"),
            params.integer("folded_outputs", self.epilogue.shape[-1], "those of a folded group"),
        ]
        return Bound(Repair(len(true.windows)), arguments)


def candidates(product: Product, config: Config, target: Target) -> list[Candidate]:
    """Every folding, tiling and split that agrees with `config`."""
    return [each.candidate for each in choices(product, config, target)]


def choices(product: Product, config: Config, target: Target) -> list[Choice]:
    """The same, before their estimates are taken."""
    geometry = geometry_of(product, config, "halo")
    if geometry is None:
        return []
    found: list[Choice] = []
    refusals = [_refusal(geometry, config, target)]
    for folded, line in _foldings(geometry, config) if refusals == [None] else ():
        try:
            found += _choices(product, folded, line, config, target)
        except UnsupportedError as refusal:
            refusals.append(refusal)
    if config.kernel and not found:
        reason = next(
            filter(None, refusals), "no threadblock fits its channels and its row of taps"
        )
        raise UnsupportedError(
            f"The halo kernel cannot serve this {geometry.name}: {str(reason).rstrip('.')}. "
            'Use kernel="specialized" or "multistage".'
        )
    return found


def _refusal(geometry: Geometry, config: Config, target: Target) -> UnsupportedError | None:
    if config.split_k == "stream":
        return UnsupportedError('it has no split_k="stream"')
    if config.cluster_k > 1:
        return UnsupportedError("its clusters do not divide K")
    if not target.has_wgmma:
        return UnsupportedError(f"it needs sm_90a, not {target.arch}")
    if geometry.source.dtype not in (F16, BF16):
        return UnsupportedError(f"it takes float16 and bfloat16, not {geometry.source.dtype}")
    return None


def _fold_space(geometry: Geometry) -> Folded:
    """Folds spatial axes into the channels of a side that has few, or a stride past TMA's."""
    windows, direction = geometry.windows, geometry.direction
    stride = max(window.stride * window.phases for window in windows)
    if geometry.groups > 1 or any(w.dilation > 1 and w.phases > 1 for w in windows):
        return folding.unfolded(geometry)
    if (
        direction != "wgrad"
        and stride == 1
        and geometry.outputs <= 4 < geometry.inputs
        and windows[1:]
    ):
        return folding.fold_places(geometry)
    narrowest = geometry.outputs if direction == "dgrad" else geometry.inputs
    if stride <= (1 if narrowest <= _MAX_FOLDED_CHANNELS else MAX_IM2COL_STRIDE):
        return folding.unfolded(geometry)
    return folding.fold_places(geometry) if direction == "dgrad" else folding.fold_pixels(geometry)


def _foldings(geometry: Geometry, config: Config) -> Iterator[tuple[Folded, int]]:
    """The convolution to run for each width of a line. The width decides how groups fold."""
    is_wgrad, whole = geometry.direction == "wgrad", _fold_space(geometry)
    pinned = None if is_wgrad else config.threadblock or config.warp
    for line in [pinned[2]] if pinned else _LINES:
        count = max(
            n for n in range(1, max(1, line // geometry.inputs) + 1) if geometry.groups % n == 0
        )
        folded = folding.fold_groups(geometry, count) if count > 1 else whole
        inputs = folded.geometry.inputs
        if pinned or line == _LINES[-1] or round_up(inputs, line) < inputs + line // 2:
            yield folded, line
            if is_wgrad and line * folded.geometry.windows[-1].taps <= MAX_BOX:
                return


def _choices(
    product: Product, folded: Folded, line: int, config: Config, target: Target
) -> Iterator[Choice]:
    geometry, window = folded.geometry, folded.geometry.windows[-1]
    if window.stride > 1 or geometry.phases > 1 or window.taps > _MAX_ROW_TAPS:
        raise UnsupportedError(
            f"a halo needs stride 1 and at most {_MAX_ROW_TAPS} taps along the last axis, and "
            "dgrad needs stride 1 on every axis"
        )
    is_wgrad = geometry.direction == "wgrad"
    is_folded = folded.gathers or geometry.groups < product.batches[1]
    if not (config.kernel or is_folded or window.taps > 1):
        return
    shifts = tuple(range(0, window.reach + 1, window.dilation))
    halo = _pixel_product(folded, line) if is_wgrad else _row_product(folded)
    if not can_reduce(halo):
        raise UnsupportedError("its tiles do not line up with the epilogue's reductions")
    if folded.true and config.split_k not in (None, 1):
        raise UnsupportedError("filters that are filled up with zeros need split_k=1")
    preparation = prepare(halo)
    packed = preparation.product
    folded_bytes = sum(gather.matrix.buffer.size_bytes for gather in folded.gathers)
    room_bytes = product.workspace_budget_bytes - preparation.workspace_bytes - folded_bytes
    if room_bytes < 0 and not config.kernel:
        return
    if geometry.direction == "dgrad":
        shifts = shifts[::-1]
    for tiling in _tilings(preparation, shifts, line, config):
        (m, n, k), (down, across) = tiling.threadblock, tiling.cluster
        tiles, steps = packed.tiles(m * down, n * across), packed.steps(k)
        slots, pinned = target.clusters(tiling.cluster_blocks), config.split_k
        for slices in split_k.slice_counts(
            packed, F32, tiles, steps, k, slots, 1 if folded.true else pinned, room_bytes
        ):
            yield Choice(
                functools.partial(estimate_ns, folded, preparation, tiling, tiles, slices, target),
                0,
                functools.partial(_launches, folded, preparation, tiling, slices, config, target),
            )


def _launches(
    folded: Folded,
    preparation: Preparation,
    tiling: Tiling,
    slices: int,
    config: Config,
    target: Target,
) -> list[Launch]:
    gathers = [gather.launch(target) for gather in folded.gathers]
    product = preparation.product
    return gathers + specialized.launches(
        product.label, product, preparation, tiling, slices, None, config, target
    )


def _rows_of(geometry: Geometry) -> tuple[Geometry, int]:
    """The geometry whose last axis has one tap, and room for the others; and that axis's places.

    The padding after one row of pixels doubles as that before the next.
    """
    *outer, window = geometry.windows
    past_end = window.corner + window.places + window.reach - geometry.source.shape[-3]
    pitch = window.places + window.reach - max(0, min(-window.corner, past_end, window.reach))
    return replace(geometry, windows=(*outer, Window(pitch, origin=window.origin))), pitch


def _row_product(folded: Folded) -> _RowProduct:
    geometry, pitch = _rows_of(folded.geometry)
    return _RowProduct(
        geometry.name,
        Windows((geometry.source,), True, geometry.windows),
        _RowFilters.of((filter_matrices(folded.geometry),)),
        geometry.epilogue,
        geometry.precision,
        geometry=geometry,
        placement=folded.placement.with_row_pitch(pitch),
        true=folded.true,
    )


@dataclass(frozen=True)
class _RowFilters(Matrices):
    """Filters that are loaded a row of taps at a time, as planes."""

    def tma_loader(self, name: str, tile: OperandTile) -> Bound:
        _, groups, taps, *matrix = self.segments[0].shape
        rows = self.segments[0].reshaped((groups, taps // tile.planes, tile.planes, *matrix))
        return Matrices((rows.permute((2, 0, 1, 3, 4)),), self.k_major).tma_loader(name, tile)


def _pixel_product(folded: Folded, line: int) -> ConvolutionProduct:
    geometry, pitch = _rows_of(folded.geometry)
    *outer, _ = geometry.other.shape[2:-2]
    dy = Windows((geometry.other,), False, tuple(map(Window, (*outer, pitch))))
    channels = math.prod(d.size for d in folded.placement.columns[len(geometry.windows) :])
    panels = Panels(folded.geometry.windows[-1].taps, line, channels)
    return ConvolutionProduct(
        geometry.name,
        dy,
        Windows((geometry.source,), False, geometry.windows, line),
        geometry.epilogue,
        geometry.precision,
        geometry=geometry,
        placement=replace(folded.placement, panels=panels),
    )


def _tilings(
    preparation: Preparation, shifts: tuple[int, ...], line: int, config: Config
) -> list[Tiling]:
    product, is_wgrad = preparation.product, not preparation.product.a.k_major
    if config.threadblock or config.warp:
        shapes = list(specialized_menu.shapes(line, config))
    elif is_wgrad:
        shapes = _pixel_shapes(product, len(shifts) * line)
    else:
        shapes = _tap_shapes(product, line)
    clusters = [(1, 1), (1, 2) if is_wgrad else (2, 1)]
    tried = [
        (threadblock, warp, tuple(cluster), pingpong, shifts, *[line] * is_wgrad)
        for threadblock, warp, pingpong in shapes
        for cluster in ([config.cluster] if config.cluster else clusters)
        if config.schedule in (None, "pingpong" if pingpong else "cooperative")
    ]
    make = PixelHalo if is_wgrad else TapHalo
    layouts = (preparation.scheme, product.a.k_major, product.b.k_major)
    return legal(functools.partial(make, *layouts), tried) if tried else []


def _tap_shapes(product: Product, line: int) -> list[Shapes]:
    n = next((n for n in (16, 32, 48, 64, 96) if product.columns <= n), 128)
    sizes = {(64, n), (64, min(n, 32)), (128, n), (256, min(n, 64))}
    shapes: list[Shapes] = [((*size, line), (*size, line), True) for size in sorted(sizes)]
    return shapes + [((256, n, line), (128, n, line), False)] * (n == 128)


def _pixel_shapes(product: Product, atom_n: int) -> list[Shapes]:
    """Two or three warpgroups, one above the other or side by side."""
    atoms = product.columns // atom_n
    shapes: list[Shapes] = []
    for down, across in ((2, 1), (3, 1), (1, 2), (1, 3)):
        room = 192 if down * across == 2 else 120  # Accumulators of a thread.
        warp_n = atom_n * max(1, min(ceil_div(atoms, across), 2 * room // atom_n, 256 // atom_n))
        for warp_m, k in ((64, 64), (128, 64), *[(64, 128)] * (atom_n <= 96)):
            if warp_m * (down - 1) < product.rows and (warp_m == 64 or product.rows > 64):
                shapes.append(((down * warp_m, across * warp_n, k), (warp_m, warp_n, k), False))
    return shapes
