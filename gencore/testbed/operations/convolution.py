"""The passes of a convolution in one, two and three dimensions."""

import math

from gencore.catalogue import Instance, Variant
from gencore.core.arithmetic import ceil_div
from gencore.core.dtypes import DType
from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import Shape, TensorSpec, channels_last, contiguous_strides
from gencore.ops.convolution import Convolution, Pass
from gencore.testbed.operations.operation import OVERFLOW, Call, Operation, alignment
from gencore.testbed.parameters import Parameter, Sizes, axes, count, format_value

_PER_AXIS = ("input", "filter", "stride", "pad", "pad_after", "dilation")

# No two axes agree in anything, and the last ones serve for fewer dimensions. In the second, two
# strides share a factor with their dilation, so some phases of dgrad have no taps.
_UNEVEN: tuple[dict[str, Shape], ...] = (
    {
        "input": (4, 7, 11),
        "filter": (1, 2, 3),
        "stride": (1, 3, 2),
        "pad": (0, 2, 1),
        "pad_after": (1, 0, 2),
        "dilation": (3, 2, 1),
    },
    {
        "input": (5, 6, 13),
        "filter": (2, 1, 3),
        "stride": (2, 1, 4),
        "pad": (1, 0, 3),
        "pad_after": (0, 2, 1),
        "dilation": (4, 1, 2),
    },
)


class ConvolutionOperation(Operation):
    """`c` counts the input's channels and `k` the filters. One value serves for every axis."""

    parameters = (
        *(Parameter(name, count) for name in "nck"),
        Parameter("input", axes),
        Parameter("filter", axes),
        Parameter("stride", axes, (1,)),
        Parameter("pad", axes, (0,)),
        Parameter("pad_after", axes, ()),  # The same as `pad`, unless it is given.
        Parameter("dilation", axes, (1,)),
        Parameter("groups", count, 1),
        OVERFLOW,
    )
    batch_parameter = "n"

    def __init__(self, rank: int, direction: Pass) -> None:
        self._rank, self._direction = rank, direction

    def call(self, variant: Variant, sizes: Sizes) -> Call:
        spatial, taps, stride, before, after, dilation = (
            self._per_axis(name, sizes[name] or sizes["pad"]) for name in _PER_AXIS
        )
        n, c, k, groups = (sizes[name] for name in ("n", "c", "k", "groups"))
        padding = tuple(zip(before, after, strict=True))
        settings = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
        x, w = (n, c, *spatial), (k, c // groups, *taps)
        y = Convolution.of("fprop", (x, w), variant.dtypes, **settings).shape
        roles = {"fprop": (x, w, y), "dgrad": (y, w, x), "wgrad": (x, y, w)}
        first, second, result = roles[self._direction]
        problem = Convolution.of(
            self._direction,
            (first, second),
            variant.dtypes,
            None if self._direction == "fprop" else result,
            precision=variant.precision,
            **settings,
        )
        order = channels_last(len(x)) if variant["layout"] == "nhwc" else None

        def spec(shape: Shape, dtype: DType) -> TensorSpec:
            return TensorSpec(shape, dtype, contiguous_strides(shape, order))

        shapes = {"fprop": {}, "dgrad": {"input_shape": x}, "wgrad": {"weight_shape": w}}
        keywords = {**shapes[self._direction], **settings, "overflow": sizes["overflow"]}
        inputs = tuple(map(spec, problem.shapes, variant.dtypes))
        return Call(problem, inputs, spec(result, variant.out_dtype), keywords)

    def _per_axis(self, name: str, values: Shape) -> Shape:
        if len(values) not in (1, self._rank):
            raise InvalidProblemError(
                f"{name}={format_value(values)} does not fit a convolution of {self._rank} "
                "spatial axes. Give one number, or one for each axis."
            )
        return values * (self._rank // len(values))

    def typical(self, variant: Variant) -> Sizes:
        size = {1: 4096, 2: 64, 3: 16}[self._rank]
        return {"n": 16, "c": 256, "k": 256, "input": (size,), "filter": (3,), "pad": (1,)}

    def edges(self, instance: Instance) -> list[Sizes]:
        (_, n, k), align = instance.tile, alignment(instance.variant)
        return [
            {"n": 2, **self._channels(instance, summed, other), **self._uneven(instance, number)}
            for number in range(len(_UNEVEN))
            for summed, other in ((align, align), (2 * k - align, n + align))
        ]

    def spanning(self, instance: Instance, steps: int) -> Sizes:
        (m, n, k), align = instance.tile, alignment(instance.variant)
        outer = (2,) * (self._rank - 1)
        if self._direction == "wgrad":
            pixels, channels = steps * k, self._channels(instance, n // 3 + align, m + align)
        else:
            pixels = m + align
            channels = self._channels(instance, ceil_div(steps, 3) * k, n + align)
        ones = (1,) * len(outer)
        return {
            "n": 1,
            **channels,
            "input": (*outer, ceil_div(pixels, math.prod(outer))),
            "filter": (*ones, 3),
            "pad": (*(0,) * len(outer), 1),
        }

    def awkward(self, instance: Instance) -> list[Sizes]:
        depth, align = instance.tile[2], alignment(instance.variant)
        odd = self._channels(instance, depth + 5, 19)
        grouped = self._channels(instance, 3 * depth, 3 * 3 * align)
        return [
            {"n": 3, **odd, **self._uneven(instance, 0)},
            {"n": 2, **grouped, "groups": 3, **self._uneven(instance, 1)},
        ]

    def _channels(self, instance: Instance, source: int, other: int) -> Sizes:
        """From those of the tensor that the windows move over, and those across the filters."""
        if self._direction == "dgrad":
            return {"c": other, "k": source}
        if self._direction == "wgrad" and instance.config.kernel == "halo":
            source = max(source, instance.tile[2])  # Its n is so many channels of three taps.
        return {"c": source, "k": other}

    def _uneven(self, instance: Instance, number: int) -> Sizes:
        sizes = {name: values[-self._rank :] for name, values in _UNEVEN[number].items()}
        if instance.config.kernel == "halo":
            outer = (1,) * self._rank if self._direction == "dgrad" else sizes["stride"]
            sizes["stride"] = (*outer[:-1], 1)
        return sizes
