"""The device protocol on the CPU: the same generated source, built by the host's C++ compiler."""

from gencore.emulator.device import Emulator

__all__ = ["Emulator"]
