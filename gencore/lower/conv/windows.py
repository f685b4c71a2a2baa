"""The matrix of a convolution's windows, which is loaded from the pixels and never stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from gencore.core.arithmetic import round_up
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import View
from gencore.kernel import params
from gencore.kernel.convolution import WindowLoader, WindowMap
from gencore.kernel.multipliers import Layout
from gencore.kernel.params import Argument
from gencore.kernel.parts import Bound
from gencore.kernel.tensor_map import IM2COL_BITS, MAX_IM2COL_STRIDE, Im2col, TensorMap
from gencore.kernel.wgmma import OperandTile
from gencore.lower.conv.geometry import Window
from gencore.lower.matrices import Matrices

PANEL_CHANNELS = 64
"""The longest line of a tile."""


@dataclass(frozen=True)
class Windows(Matrices):
    """A line for each window, holding the channels of each tap. Its one segment is the pixels.

    If it is `k_major`, K runs along the lines, and otherwise from window to window.
    """

    is_implicit: ClassVar[bool] = True

    windows: tuple[Window, ...]
    line: int = 1  # Across K, a tap has places for a multiple of so many channels.

    @property
    def pixels(self) -> View:
        """(planes, images, spatial..., groups, channels)."""
        return self.segments[0]

    @property
    def count(self) -> int:
        """Windows in one phase."""
        count = self.pixels.shape[1]
        for window in self.windows:
            count *= window.positions
        return count

    @property
    def depth(self) -> int:
        return self.pixels.shape[-1] if self.k_major else self.count

    @property
    def stored(self) -> list[View]:
        return [self.pixels]

    def with_stored(self, views: Sequence[View]) -> Self:
        _im2col(self.pixels.shape[2:-2], self.windows)
        line = self.line if self.line > 1 else PANEL_CHANNELS  # No panel may hold two taps.
        return replace(self, segments=tuple(views), line=line)

    def along_k(self) -> Self:
        if not self.k_major:
            raise UnsupportedError(
                f"The specialized kernel cannot sum {self.dtype} across pixels, as conv_wgrad "
                'does. Use kernel="multistage".'
            )
        return self

    @property
    def layout(self) -> Layout:
        layout = super().layout._replace(row_registers=2 + len(self.windows))
        *_, pixel_step, _, channel_step = self.pixels.strides
        # Lanes follow memory, unless single bytes along K would give a thread too many rows.
        if 0 < abs(pixel_step) < abs(channel_step) and (self.k_major or self.dtype.size_bytes > 1):
            return layout._replace(k_major=not self.k_major, width=1)
        return layout

    def index_map(self, name: str) -> Bound:
        view, axes = self.pixels, "channels, groups, spatial axes, images"
        arguments = [
            params.pointer(name, view, f"the pixels of {name.upper()}"),
            params.integer(f"{name}_sizes", view.shape[:0:-1], axes),
            params.long(f"{name}_strides", view.strides[:0:-1], "their strides, in elements"),
            *self._window_arguments(name),
        ]
        return Bound(WindowMap(len(self.windows), self.k_major), arguments)

    def tma_loader(self, name: str, tile: OperandTile) -> Bound:
        view, windows = self.pixels, self.windows
        planes, *outer, groups, channels = view.shape
        _, *pitches, group_stride, _ = view.strides
        # A line that ran on into the next group could bring a NaN, which no zero weight cancels.
        groups_are_images = self.k_major and groups > 1 and channels % tile.depth > 0
        if groups_are_images:
            shape, strides = (groups, *outer, channels), (group_stride, *pitches, 1)
            windows, group_stride = (Window(outer[0]), *windows), 0
        else:
            shape, strides = (*outer, (groups - 1) * group_stride + channels), (*pitches, 1)
        if len(windows) not in IM2COL_BITS:
            raise UnsupportedError(
                f"With three spatial axes, the specialized kernel needs a threadblock whose k "
                f"divides a group's {channels} channels, and {tile.depth} does not. Choose such a "
                'k, or use kernel="multistage".'
            )
        im2col, box = _im2col(shape[1:-1], windows), (tile.share_lines, tile.line_elements)
        maps = [
            TensorMap(
                replace(view.narrow(0, plane, 1), shape=shape, strides=strides),
                box,
                tile.line_bytes,
                im2col,
                rounds_to_tf32=tile.is_tf32,
            )
            for plane in range(planes)
        ]
        arguments = [
            params.tensor_map(f"{name}_maps", maps, f"the pixels of {name.upper()}, by plane"),
            params.integer(f"{name}_group_stride", group_stride, "from one group to the next"),
            *self._window_arguments(name),
        ]
        return Bound(WindowLoader(len(self.windows), groups_are_images), arguments)

    def _window_arguments(self, name: str) -> list[Argument]:
        windows = self.windows[::-1]
        arguments = [
            params.divisor(f"{name}_positions", [w.positions for w in windows], "windows by axis"),
            params.integer(f"{name}_window_strides", [w.stride for w in windows], "their strides"),
            params.integer(f"{name}_corner", [w.corner for w in windows], "where the first lies"),
        ]
        if self.k_major:
            return arguments
        pitch = round_up(self.pixels.shape[-1], self.line)
        return [
            *arguments,
            params.divisor(f"{name}_tap_pitch", pitch, "places for a tap's channels"),
            params.divisor(f"{name}_taps", [w.taps for w in windows], "taps along each axis"),
            params.integer(f"{name}_dilations", [w.dilation for w in windows], "their distances"),
        ]


def _im2col(sizes: Sequence[int], windows: Sequence[Window]) -> Im2col:
    """The bounding box of the windows' first pixels, if a tensor map can hold it."""
    lower = tuple(window.corner for window in windows)
    upper = tuple(
        window.corner + (window.positions - 1) * window.stride - (size - 1)
        for size, window in zip(sizes, windows, strict=True)
    )
    strides, reach = tuple(window.stride for window in windows), max(w.reach for w in windows)
    span = 2 ** IM2COL_BITS[len(windows)]
    fits = all(-span // 2 <= corner < span // 2 for corner in lower + upper)
    if not fits or reach >= span or max(strides) > MAX_IM2COL_STRIDE:
        raise UnsupportedError(
            f"Over {len(windows)} axes, TMA takes windows up to {span} wide, {MAX_IM2COL_STRIDE} "
            f"apart and {span // 2 - 1} from an edge. These are {reach + 1} wide, {strides} apart, "
            f'and {lower} and {upper} from the edges. Use kernel="multistage".'
        )
    return Im2col(lower, upper, strides)
