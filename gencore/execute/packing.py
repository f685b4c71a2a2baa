"""The bytes of a launch's `Params`."""

import functools
import struct
from collections.abc import Callable, Mapping
from typing import Any

from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import Buffer, View
from gencore.kernel.launch import Launch
from gencore.kernel.params import layout, scalar_ctype
from gencore.kernel.tensor_map import TensorMap
from gencore.ops.epilogue import Scalar
from gencore.runtime.device import Device

Bindings = Mapping[Buffer | str, Any]
"""The address of each buffer, and the value of each named number."""

_KEPT_TENSOR_MAPS = 8192


def packer(launch: Launch, device: Device) -> Callable[[Bindings], bytes]:
    """Lays out what is constant once. The function that it returns fills in the rest."""
    offsets, size_bytes = layout(launch.kernel.fields)
    constants = bytearray(size_bytes)
    holes: list[tuple[slice, Callable[[Bindings], bytes]]] = []
    for argument, offset in zip(launch.arguments, offsets, strict=True):
        step = argument.field.ctype.size_bytes
        for index, value in enumerate(argument.values):
            place = slice(offset + index * step, offset + (index + 1) * step)
            if isinstance(value, bytes):
                constants[place] = value
            else:
                holes.append((place, _filler(value, device)))

    def pack(bindings: Bindings) -> bytes:
        params = constants.copy()
        for place, fill in holes:
            params[place] = fill(bindings)
        return bytes(params)

    return pack


def address_of(bindings: Bindings, view: View) -> int:
    """Where a view's first element is."""
    return bindings[view.buffer] + view.offset_bytes  # type: ignore[no-any-return]


def _filler(value: View | TensorMap | Scalar, device: Device) -> Callable[[Bindings], bytes]:
    if isinstance(value, View):
        return lambda bindings: address_of(bindings, value).to_bytes(8, "little")
    if isinstance(value, TensorMap):
        encode = device.encoder(value)
        return lambda bindings: _encoded(encode, address_of(bindings, value.view))
    layout = struct.Struct("<" + scalar_ctype(value.dtype).format)
    return lambda bindings: _number(layout, value, bindings[value.name])


@functools.lru_cache(maxsize=_KEPT_TENSOR_MAPS)
def _encoded(encode: Callable[[int], bytes], address: int) -> bytes:
    return encode(address)


def _number(layout: struct.Struct, scalar: Scalar, number: Any) -> bytes:
    parts = (number.real, number.imag) if scalar.dtype.kind == "complex" else (number,)
    try:
        return layout.pack(*parts)
    except (struct.error, OverflowError):
        raise InvalidProblemError(
            f"{scalar.name}={number!r} does not fit {scalar.dtype}, in which it is applied. "
            "Use a number of that type, or wider arrays."
        ) from None
