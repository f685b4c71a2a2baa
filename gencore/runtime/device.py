"""What runs kernels: a GPU, or the emulator."""

from collections.abc import Callable
from typing import Protocol

from gencore.core.tensor import View
from gencore.kernel.launch import Kernel, Launch
from gencore.kernel.target import Target
from gencore.kernel.tensor_map import TensorMap

Enqueue = Callable[[int], None]
"""Puts a bound launch on the stream whose handle it is given. The emulator runs it at once."""


class Device(Protocol):
    """Every method is thread-safe."""

    @property
    def name(self) -> str:
        """The GPU's model, or "emulator"."""

    @property
    def target(self) -> Target:
        """What to lower for."""

    def load(self, kernel: Kernel, source: str) -> None:
        """Compiles the kernel, or finds it in the cache, so that `bind` can use it."""

    def encode(self, tensor_map: TensorMap, address: int) -> bytes:
        """The 128 bytes of a tensor map whose view starts at `address`."""

    def bind(self, launch: Launch, params: bytes, address_of: Callable[[View], int]) -> Enqueue:
        """Joins a loaded kernel to the bytes of its `Params`.

        `address_of(view)` locates the first element of any view in the launch's arguments; the
        emulator bounds-checks against those views.
        """
