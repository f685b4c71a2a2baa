"""PyTorch tensors."""

import contextlib
import functools
from collections.abc import Callable, Hashable
from typing import Any

import torch

from gencore.core.errors import DeviceError, InvalidProblemError
from gencore.core.tensor import VECTOR_BYTES, TensorSpec
from gencore.runtime.arrays.adapter import Adapter, Matcher
from gencore.runtime.arrays.array import Array, in_bytes


class OutOfMemoryError(DeviceError, torch.OutOfMemoryError):  # type: ignore[misc]
    """Code that retries after PyTorch's error catches this one too."""


class _PyTorch(Adapter):
    is_native = True
    memory_errors = (torch.OutOfMemoryError,)
    out_of_memory = OutOfMemoryError
    address = staticmethod(torch.Tensor.data_ptr)
    # Autograd then notices if a tensor that it saved has been overwritten.
    mark_written = staticmethod(torch._C._increment_version)

    def describe(self, array: Any) -> Array:
        if array.layout != torch.strided or array.is_nested or not (array.is_cuda or array.is_cpu):
            raise InvalidProblemError(
                f"It is a {'nested' if array.is_nested else array.layout} tensor on "
                f"{array.device}. Pass a dense tensor on a CUDA device."
            )
        if array.requires_grad and torch.is_grad_enabled():
            raise InvalidProblemError(
                "It requires grad, and this call would not record one. Use gencore.torch, whose "
                "operations have gradients, or torch.no_grad(), or pass tensor.detach()."
            )
        ordinal = array.get_device() if array.is_cuda else None
        return Array(
            array.data_ptr(),
            tuple(array.shape),
            in_bytes(array.stride(), array.itemsize),
            array.dtype,
            array.itemsize,
            ordinal,
            conjugate=array.is_conj(),
            negated=array.is_neg(),
            stream=self.stream_reader(ordinal)(),
            owner=array,
        )

    def signature(self, array: Any, values: list[Any]) -> Hashable:
        address, dtype = array.data_ptr(), array.dtype
        values.append(address)
        return (
            array.shape,
            array.stride(),
            dtype,
            array.get_device(),
            address % VECTOR_BYTES,
            array.is_neg(),
            dtype.is_complex and array.is_conj(),
            array.requires_grad and torch.is_grad_enabled(),
        )

    def matcher(self, arrays: tuple[Any, ...]) -> Matcher | None:
        # torch.compile's check of types, devices, shapes, strides, lazy views and requires_grad.
        guards = getattr(torch._C._dynamo.guards, "TensorGuards", None)
        if guards is None:
            return None
        check: Matcher = guards(*arrays, dynamic_dims_sizes=None, dynamic_dims_strides=None).check
        if any(array.requires_grad for array in arrays):
            return lambda *others: not torch.is_grad_enabled() and check(*others)
        return check

    def allocator(self, spec: TensorSpec, ordinal: int | None) -> Callable[[], Any]:
        device = torch.device("cpu") if ordinal is None else torch.device("cuda", ordinal)
        dtype = getattr(torch, spec.dtype.name)
        return functools.partial(
            torch.empty_strided, spec.shape, spec.strides, dtype=dtype, device=device
        )

    def stream_reader(self, ordinal: int | None) -> Callable[[], int]:
        if ordinal is None:
            return super().stream_reader(ordinal)
        # PyTorch's own generated code calls this. `current_stream()` takes 25 times as long.
        return functools.partial(torch._C._cuda_getCurrentRawStream, ordinal)

    def using(self, stream: int, ordinal: int | None) -> contextlib.AbstractContextManager[Any]:
        chosen = None if ordinal is None else torch.cuda.get_stream_from_external(stream, ordinal)
        return torch.cuda.stream(chosen)  # type: ignore[no-any-return]


ADAPTER = _PyTorch()
