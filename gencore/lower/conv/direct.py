"""Convolutions on the `direct` kernel: choose a thread's share, estimate it, build the launches."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from gencore.core.arithmetic import ceil_div, round_up
from gencore.core.dtypes import S8, S32, S64
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import VECTOR_BYTES, TensorSpec, View
from gencore.kernel import params
from gencore.kernel.config import Config
from gencore.kernel.direct import DirectSpec, Strip
from gencore.kernel.epilogue import describe, moves_vectors
from gencore.kernel.launch import Launch
from gencore.kernel.params import Argument
from gencore.kernel.target import Target
from gencore.lower.conv.geometry import Geometry, Window, source_arguments, with_axes_merged
from gencore.lower.conv.products import geometry_of
from gencore.lower.cost import slowest
from gencore.lower.pointwise import lower_pointwise
from gencore.lower.product import Candidate, Product
from gencore.lower.rates import RATES
from gencore.lower.reduce import through_memory
from gencore.lower.split_k import MAX_PARTIALS_BYTES, MAX_S32_TERMS
from gencore.ops.epilogue import Epilogue

_WIDEST_GROUP = 8  # Wider ones are left to the matrix kernels, unless a Config asks.
_PLACES = (1, 4, 7, 8, 14)
_WIDTHS = (1, 2, 4, 8)
_MAX_SPAN = 32  # A bit for each pixel says whether it exists.
_MAX_STRIP_TAPS = 31
_MAX_STRIP_STEP = 4
_MAX_REGISTERS = 200
_MAX_SLICES = 2048
_FEWEST_BUILT_IN_TERMS = 2**27


def candidates(product: Product, config: Config, target: Target) -> Iterator[Candidate]:
    """Each share of the work that a thread can hold. `warp` pins it: (places, outputs, inputs)."""
    if config.kernel is None and config.pinned:
        return
    geometry = geometry_of(product, config, "direct")
    if geometry is None:
        return
    if config.kernel is None and min(geometry.inputs, geometry.outputs) > _WIDEST_GROUP:
        return
    allowed = {"kernel", "warp", *["split_k"] * (geometry.direction == "wgrad")}
    if extra := config.pinned.keys() - allowed:
        raise UnsupportedError(
            f"The direct kernel has no {', '.join(sorted(extra))} for {geometry.name}. "
            f"Pin only {' and '.join(sorted(allowed))}."
        )
    if config.split_k == "stream":
        raise UnsupportedError('The direct kernel has no split_k="stream". Give a number.')
    lowering = _Direct(geometry, target)
    shares = {(s.strip.places, s.width, s.inputs): s for s in lowering.specs()}
    if config.warp and tuple(config.warp) not in shares:
        raise UnsupportedError(
            f"A thread of the direct kernel cannot take warp={config.warp} of this convolution. "
            f"Use one of {', '.join(map(str, shares))}."
        )
    for share, spec in shares.items():
        if config.warp in (None, share):
            slices = config.split_k or lowering.slices(spec)
            pinned = Config(kernel="direct", warp=share, split_k=slices)
            build = functools.partial(lowering.launches, spec, pinned)
            yield Candidate(lowering.estimate_ns(spec, slices or 1), build)


class _Direct:
    """A geometry with the strips' axis last among the spatial ones, and groups in the channels."""

    def __init__(self, geometry: Geometry, target: Target) -> None:
        self.geometry, self.target = geometry, target
        self.is_wgrad, axes = geometry.direction == "wgrad", len(geometry.windows)
        *_, pixel_step, group_step, channel_step = geometry.source.strides
        self.lanes_take_pixels = (
            0 < abs(pixel_step) < abs(channel_step or group_step)
            if self.is_wgrad
            else geometry.pixels_are_fastest
        )
        # Lanes that step through pixels read whole lines only if the strips run across them.
        wanted = max(0, axes - 1 - self.lanes_take_pixels)
        window = geometry.windows[wanted]
        unrolls = (
            window.dilation == 1
            and window.taps <= _MAX_STRIP_TAPS
            and window.stride * window.phases <= _MAX_STRIP_STEP
        )
        self.strip_axis = wanted if unrolls else axes  # Or one more, of size 1.
        self.order = [*(axis for axis in range(axes) if axis != self.strip_axis), self.strip_axis]
        self.windows = [(*geometry.windows, Window(1))[axis] for axis in self.order]
        self.source = self._pixels(geometry.source)
        self.outer_taps = math.prod(window.taps for window in self.windows[:-1])
        self.channels = geometry.groups * geometry.outputs

    def _spatial(self, view: View, first: int) -> View:
        """The spatial axes, which start at `first`, in the kernel's order."""
        end = first + len(self.geometry.windows)
        view = with_axes_merged(view, end, (1,) * (first + len(self.order) - end), 0)
        spatial = [first + axis for axis in self.order]
        return view.permute([*range(first), *spatial, *range(max(spatial) + 1, len(view.shape))])

    def _pixels(self, view: View) -> View:
        """(images, spatial..., channels) from (1, images, spatial..., groups, channels)."""
        *outer, groups, channels = view.shape[1:]
        return self._spatial(view.reshaped((*outer, groups * channels)), 1)

    def specs(self) -> Iterator[DirectSpec]:
        """The shares that fit the channels and the registers."""
        geometry, window = self.geometry, self.windows[-1]
        dtype = geometry.source.dtype
        accumulator = dtype.compute
        if dtype is S8:
            terms = self.source.shape[0] * math.prod(w.places for w in self.windows)
            terms = terms if self.is_wgrad else geometry.taps * geometry.inputs
            accumulator = S32 if terms <= MAX_S32_TERMS else S64
        for places, width in itertools.product(_PLACES, _WIDTHS):
            outputs, inputs = math.gcd(geometry.outputs, width), math.gcd(geometry.inputs, 4)
            groups = width // outputs
            has_whole_groups = (outputs, inputs) == (geometry.outputs, geometry.inputs)
            if groups > 1 and (geometry.groups % groups or not has_whole_groups):
                continue
            places = round_up(places, window.phases)
            strip = Strip(places, window.taps, window.stride, window.phases, window.lead)
            spec = DirectSpec(
                f"{geometry.name}_{dtype.short}",
                not self.is_wgrad,
                dtype,
                geometry.other.dtype,
                accumulator,
                len(self.order) - 1,
                strip,
                groups,
                outputs,
                inputs,
            )
            is_least = places == window.phases and width == 1
            is_useful = places < 2 * window.places and width * dtype.size_bytes <= VECTOR_BYTES
            if is_least or (
                is_useful and spec.registers <= _MAX_REGISTERS and strip.span <= _MAX_SPAN
            ):
                yield spec

    def _strip_counts(self, spec: DirectSpec) -> list[int]:
        """Images, places along each other axis, and strips along their own."""
        *others, last = (window.places for window in self.windows)
        return [self.source.shape[0], *others, ceil_div(last, spec.strip.places)]

    def _teams(self, spec: DirectSpec) -> list[int]:
        """What the threads of one slice of wgrad divide: outer taps, inputs and channels."""
        return [self.outer_taps, self.geometry.inputs // spec.inputs, self.channels // spec.width]

    def slices(self, spec: DirectSpec) -> int | None:
        """For wgrad, as many as fill the GPU once."""
        if not self.is_wgrad:
            return None
        threads = self.target.sm_count * spec.resident_blocks * spec.threads
        slice_bytes = math.prod(self.geometry.epilogue.shape) * spec.accumulator.size_bytes
        most = min(math.prod(self._strip_counts(spec)), MAX_PARTIALS_BYTES // slice_bytes)
        return max(1, min(threads // math.prod(self._teams(spec)), most, _MAX_SLICES))

    def estimate_ns(self, spec: DirectSpec, slices: int) -> float:
        """The slowest of issuing instructions, one thread's chain of loads, and memory."""
        strip, geometry = spec.strip, self.geometry
        channels = spec.groups * spec.inputs
        others = strip.places if self.is_wgrad else strip.taps * spec.inputs
        source_loads = strip.span * (1 if moves_vectors(self.source, channels) else channels)
        instructions = (
            strip.places * strip.taps * spec.width * spec.inputs / strip.phases
            + strip.span * channels * (spec.source is not spec.accumulator)
            + 6 * source_loads
            + others * (4 + spec.width * self.is_wgrad)
            + 50
        ) * (1.5 if spec.accumulator.size_bytes > 4 else 1)
        teams = math.prod(self._teams(spec))
        passes = math.prod(self._strip_counts(spec)) * teams
        threads = teams * slices if self.is_wgrad else passes * self.channels // spec.width // teams
        resident = self.target.sm_count * spec.resident_blocks * spec.threads
        issue_ns = passes * instructions / (RATES.direct_instructions * self.target.sm_count)
        chain_ns = (
            ceil_div(threads, resident)
            * passes
            / threads
            * (RATES.direct_load_ns + 1.2 * instructions)
        )
        result = geometry.epilogue.leading_view
        moved = [geometry.source, geometry.other, result]
        memory_ns = (
            sum(math.prod(v.shape) * v.dtype.size_bytes for v in moved) / RATES.direct_memory_bytes
        )
        issue_ns *= 1 + 0.7 / spec.resident_blocks**2 + 0.5 * (spec.resident_blocks < 3)
        if self.lanes_take_pixels and spec.width > 1:
            issue_ns *= 2  # Stores and loads are no longer vectors.
        launches = 1 + (self.is_wgrad or spec.width > 1)
        return RATES.direct_launch_ns * launches + slowest(3, issue_ns, chain_ns, memory_ns)

    def launches(self, spec: DirectSpec, config: Config) -> list[Launch]:
        """The kernel, with the filters' copy before it or wgrad's finish after it."""
        adjacent = moves_vectors(self.source, spec.groups * spec.inputs)
        spec, epilogue = replace(spec, source_is_adjacent=adjacent), self.geometry.epilogue
        if self.is_wgrad:
            return self._over_pixels(spec, config)
        epilogue = self._by_pixel(epilogue)
        if not epilogue.reductions:
            return self._over_taps(spec, config, epilogue)
        storing, reducing = through_memory(epilogue)
        return self._over_taps(spec, config, storing) + lower_pointwise(reducing, self.target)

    def _by_pixel(self, epilogue: Epilogue) -> Epilogue:
        order = (0, 1, *range(3, len(epilogue.shape) - 1), 2, -1)
        return epilogue.map_views(
            lambda view: self._pixels(with_axes_merged(view.permute(order), 0, (1,), 2))
        )

    def _lane_order(self) -> tuple[int, ...]:
        """The image and the spatial axes, fastest first. Neighbours share rows of pixels."""
        return *range(len(self.order) - 1, 0, -1), len(self.order), 0

    def _over_taps(self, spec: DirectSpec, config: Config, epilogue: Epilogue) -> list[Launch]:
        filters, before = self._spatial(self.geometry.flipped_filters(), 2), []
        filters = filters.permute((0, *range(2, len(self.order) + 2), -1, 1, -2))
        filters = filters.reshaped(filters.shape[1:])  # (taps..., inputs, groups, outputs)
        if spec.width > 1:
            dense = View.of("filters", TensorSpec(filters.shape, spec.accumulator))
            before, filters = lower_pointwise(Epilogue.copy(filters, dense), self.target), dense
        epilogue_spec, arguments = describe(epilogue, spec.accumulator, spec.width)
        *spatial, image = self._lane_order()
        channel = len(self.order) + 1
        order = (*spatial, channel, image) if self.lanes_take_pixels else (channel, *spatial, image)
        spec = replace(spec, other=filters.dtype, order=order, epilogue=epilogue_spec)
        counts = [*self._strip_counts(spec), self.channels // spec.width]
        return [*before, self._launch(spec, config, filters, counts, arguments)]

    def _over_pixels(self, spec: DirectSpec, config: Config) -> list[Launch]:
        geometry, slices, dy = self.geometry, config.slices, self._pixels(self.geometry.other)
        taps = [window.taps for window in self.windows]
        shape = (slices, *taps, geometry.inputs, geometry.groups, geometry.outputs)
        partials = View.of("partial sums", TensorSpec(shape, spec.accumulator))
        spec = replace(
            spec,
            order=(0, 1, 2, 3) if self.lanes_take_pixels else (3, 2, 1, 0),
            strip_order=self._lane_order(),
            has_whole_strips=self.windows[-1].places % spec.strip.places == 0,
            other_is_adjacent=moves_vectors(dy, spec.width),
        )
        strips = self._strip_counts(spec)
        arguments = [
            params.pointer("partials", partials, "(slices, taps, inputs, channels)", written=True),
            params.divisor("strip_counts", strips, "strips along each axis"),
            params.integer("strips", math.prod(strips), "the number of strips"),
        ]
        main = self._launch(spec, config, dy, [slices, *self._teams(spec)], arguments)
        in_order = (1 + self.order.index(axis) for axis in range(len(self.order)))
        stacked = partials.permute((0, -2, -1, *in_order, -3))
        stacked = stacked.reshaped((slices, *geometry.epilogue.shape))
        return [main, *lower_pointwise(geometry.epilogue, self.target, stacked)]

    def _launch(
        self, spec: DirectSpec, config: Config, other: View, counts: list[int], own: list[Argument]
    ) -> Launch:
        strip_axis = len(self.order) - (not self.is_wgrad)
        steps = self.source.strides[-2], other.strides[strip_axis]
        # Large filters are bound by instructions, and these strides depend on the channels alone.
        terms = math.prod(self.source.shape) * self.geometry.taps
        if (
            terms >= _FEWEST_BUILT_IN_TERMS
            and spec.strip.taps > 3
            and steps[0] == self.source.shape[-1]
        ):
            spec = replace(spec, steps=steps)
        arguments = [
            params.long("other_step", steps[1], "the stride of `other` along the strips"),
            *source_arguments(self.source, self.windows),
            params.pointer("other", other, "dy" if self.is_wgrad else "the filters"),
            params.long("other_strides", other.strides, "its strides, in elements"),
            params.integer("inputs", self.geometry.inputs, "a group's channels in the source"),
            params.divisor("outputs", self.geometry.outputs, "a group's other channels"),
            params.integer("outer_taps", self.outer_taps, "taps of the axes before the strip's"),
            params.integer("places", self.windows[-1].places, "windows along the strips' axis"),
            params.divisor("counts", counts, "threads along each of their coordinates"),
            params.integer("threads", math.prod(counts), "the number of threads"),
        ]
        blocks = ceil_div(math.prod(counts), spec.threads)
        return Launch.of(spec, self.target.arch, blocks, arguments + own, config)
