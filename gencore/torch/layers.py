"""PyTorch's Linear and Conv layers, computed by gencore."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

from torch import Tensor, fx, nn

from gencore.core.errors import InvalidProblemError
from gencore.ops.problem import Precision
from gencore.torch.convolution import conv1d, conv2d, conv3d
from gencore.torch.matrices import linear

Model = TypeVar("Model", bound=nn.Module)

for _name in ("linear", "conv1d", "conv2d", "conv3d"):
    fx.wrap(_name)  # Symbolic tracing cannot follow their checks of shapes.


class Linear(nn.Linear):  # type: ignore[misc]
    """`torch.nn.Linear`."""

    precision: Precision | None = None

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias, precision=self.precision)


class Conv1d(nn.Conv1d):  # type: ignore[misc]
    """`torch.nn.Conv1d`."""

    precision: Precision | None = None

    def forward(self, input: Tensor) -> Tensor:
        return _convolve(conv1d, self, input)


class Conv2d(nn.Conv2d):  # type: ignore[misc]
    """`torch.nn.Conv2d`."""

    precision: Precision | None = None

    def forward(self, input: Tensor) -> Tensor:
        return _convolve(conv2d, self, input)


class Conv3d(nn.Conv3d):  # type: ignore[misc]
    """`torch.nn.Conv3d`."""

    precision: Precision | None = None

    def forward(self, input: Tensor) -> Tensor:
        return _convolve(conv3d, self, input)


def _convolve(function: Callable[..., Tensor], layer: Any, input: Tensor) -> Tensor:
    padding = layer.padding
    if layer.padding_mode != "zeros":
        input = nn.functional.pad(input, layer._reversed_padding_repeated_twice, layer.padding_mode)
        padding = 0
    settings = (layer.stride, padding, layer.dilation, layer.groups)
    return function(input, layer.weight, layer.bias, *settings, precision=layer.precision)


_REPLACEMENTS = {
    replaced: layer for layer in (Linear, Conv1d, Conv2d, Conv3d) for replaced in layer.__mro__[:2]
}


def convert(model: Model, *, precision: Precision | None = None) -> Model:
    """Makes gencore compute the model's Linear and Conv layers, in place, and returns the model.

    Only their class changes, so parameters, hooks, optimizers and the state dict stay as they are.
    A subclass may compute something else, and is left alone.
    """
    if not isinstance(model, nn.Module):
        raise InvalidProblemError(f"convert takes a torch.nn.Module, not a {type(model).__name__}.")
    if precision not in (None, *get_args(Precision)):
        raise InvalidProblemError(
            f"precision={precision!r} is unknown. Use one of {', '.join(get_args(Precision))}."
        )
    for module in model.modules():
        if type(module) in _REPLACEMENTS:
            module.__class__ = _REPLACEMENTS[type(module)]
            module.precision = precision
    return model
