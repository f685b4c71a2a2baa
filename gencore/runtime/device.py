"""What runs kernels: a GPU, or the emulator."""

from collections.abc import Callable
from typing import Protocol

from gencore.core.tensor import View
from gencore.kernel.launch import Kernel, Launch
from gencore.kernel.target import Target
from gencore.kernel.tensor_map import TensorMap

Enqueue = Callable[[int], None]
"""Puts a bound launch on the stream whose handle it is given. The emulator runs it at once."""

Binder = Callable[[bytes, Callable[[View], int]], Enqueue]
"""Joins a launch to the bytes of its `Params`.

The second argument locates the first element of any view in the launch's arguments; the emulator
checks accesses against those views.
"""


class Device(Protocol):
    """Every method is thread-safe."""

    @property
    def name(self) -> str:
        """The GPU's model, or "emulator"."""

    @property
    def target(self) -> Target:
        """What to lower for."""

    def load(self, kernel: Kernel, source: str) -> None:
        """Compiles the kernel, or finds it in the cache, so that `binder` can use it."""

    def encoder(self, tensor_map: TensorMap) -> Callable[[int], bytes]:
        """Gives the 128 bytes of the tensor map for each address at which its view may start."""

    def binder(self, launch: Launch) -> Binder:
        """Prepares what all runs of a launch have in common. Its kernel is loaded."""
