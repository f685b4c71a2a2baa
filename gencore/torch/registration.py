"""Makes a function an operation of `torch.ops.gencore`."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from gencore.core.errors import UnsupportedError

Gradients = tuple[Tensor | None, ...]
Needs = tuple[bool, ...]
"""For each argument, whether it needs a gradient."""

_AUTOCAST = torch.library.Library("gencore", "FRAGMENT")


def register(
    name: str,
    kernel: Callable[..., Tensor],
    fake: Callable[..., Tensor],
    backward: Callable[..., Gradients],
) -> Any:
    """The operation, whose schema is the kernel's annotations. Tensors are its first arguments.

    `fake` allocates what `kernel` would return. `backward` takes `Needs`, the result's gradient and
    every argument, and returns the gradients of the tensors.
    """
    definition = torch.library.custom_op(f"gencore::{name}", kernel, mutates_args=())
    definition.register_fake(fake)
    definition.register_autograd(functools.partial(_backward, backward), setup_context=_save)
    operation = getattr(torch.ops.gencore, name).default
    for device_type in ("cpu", "cuda"):
        autocast = functools.partial(_autocast, operation, device_type)
        _AUTOCAST.impl(name, autocast, f"Autocast{device_type.upper()}")
    return operation


def check_tensors(name: str, operand: Tensor, *others: Tensor | None) -> None:
    """Refuses types whose products have another type, and tangents, which PyTorch would drop."""
    for tensor in (operand, *others):
        if tensor is not None and unpack_dual(tensor).tangent is not None:
            raise UnsupportedError(
                f"gencore.torch.{name} has no forward-mode derivative. Use reverse mode, as "
                "torch.autograd.functional.jvp does."
            )
    if operand.dtype.itemsize == 1:
        raise UnsupportedError(
            f"gencore.torch.{name} does not take {operand.dtype}. Convert it to a type of 16 bits "
            "or more, or call gencore's own operations, which have no gradients."
        )


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*(value if isinstance(value, Tensor) else None for value in inputs))
    ctx.options = [None if isinstance(value, Tensor) else value for value in inputs]


def _backward(backward: Callable[..., Gradients], ctx: Any, grad: Tensor) -> Gradients:
    pairs = zip(ctx.saved_tensors, ctx.options, strict=True)
    inputs = [option if tensor is None else tensor for tensor, option in pairs]
    # The dispatcher drops trailing arguments that have their default values.
    needs = (*ctx.needs_input_grad, *[False] * len(inputs))
    with torch.autocast(grad.device.type, enabled=False):
        gradients = backward(needs, grad, *inputs)
    return (*gradients, *[None] * (len(inputs) - len(gradients)))


def _autocast(operation: Any, device_type: str, *args: Any) -> Tensor:
    """As for PyTorch's own products. `register_autocast` could only give one fixed type."""
    dtype = torch.get_autocast_dtype(device_type)

    def is_narrowed(value: object) -> bool:
        narrowed = (torch.float16, torch.bfloat16, torch.float32)
        return isinstance(value, Tensor) and value.dtype in narrowed

    with torch.autocast(device_type, enabled=False):
        return operation(*(value.to(dtype) if is_narrowed(value) else value for value in args))
