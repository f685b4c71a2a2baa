"""CUDA C++ to cubins. Needs no GPU, and releases the GIL, so compiles scale on threads."""

import functools
import re
from dataclasses import dataclass
from typing import Any

from cuda.bindings import nvrtc

from gencore.core.errors import CompileError
from gencore.runtime import cache

# NVRTC's own cache would start CUDA, which spoils later forks, and a hit has no ptxas report.
_OPTIONS = ("--std=c++20", "--ptxas-options=--verbose", "--no-cache")
_MAX_LOG_LINES = 40


@dataclass(frozen=True)
class Cubin:
    """A compiled kernel, and what the compiler said about it."""

    image: bytes
    log: str

    @property
    def registers(self) -> int:
        """Registers of a thread at launch."""
        return max(self._numbers(r"Used (\d+) registers"), default=0)

    @property
    def spill_bytes(self) -> int:
        """Spill stores plus spill loads."""
        return sum(self._numbers(r"(\d+) bytes spill"))

    @property
    def stack_bytes(self) -> int:
        """Local memory of a thread: spills, and arrays that could not stay in registers."""
        return max(self._numbers(r"(\d+) bytes stack frame"), default=0)

    @property
    def notices(self) -> tuple[str, ...]:
        """Warnings, and ptxas's performance notices, such as C7510 for serialised wgmma."""
        return tuple(
            re.findall(r"^.*(?:\(C\d{4}\)|Performance Loss|\bwarning\b).*", self.log, re.M)
        )

    def _numbers(self, pattern: str) -> list[int]:
        return [int(number) for number in re.findall(pattern, self.log)]


@functools.cache
def version() -> tuple[int, int]:
    """NVRTC's major and minor version."""
    try:
        major, minor = _checked(nvrtc.nvrtcVersion())
    except RuntimeError as error:
        raise CompileError(
            f"NVRTC could not be loaded: {error}\nInstall it with `pip install nvidia-cuda-nvrtc`."
        ) from error
    return major, minor


def compile_kernel(source: str, arch: str) -> Cubin:
    """Compiles self-contained source for an architecture, or finds the result in the cache."""
    options = (f"--gpu-architecture={arch}", *_OPTIONS)
    entry = cache.fetch("kernel", (source, *options, str(version())), lambda: _run(source, options))
    log, _, image = entry.partition(b"\0")
    return Cubin(image, log.decode(errors="replace"))


def _run(source: str, options: tuple[str, ...]) -> bytes:
    """The log, with its closing zero byte, then the cubin."""
    (program,) = _checked(nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(str.encode, options)])
        log = _read(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
        if status:
            lines = log.rstrip(b"\0").decode(errors="replace").splitlines()[:_MAX_LOG_LINES]
            caption = source.partition("\n")[0].removeprefix("// ")
            raise CompileError(
                "NVRTC {}.{} refused ".format(*version())
                + f"{caption} with {' '.join(options)} ({status.name}):\n"
                + "\n".join(lines)
            )
        image = _read(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
        return log.rstrip(b"\0") + b"\0" + image
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _read(program: object, get_size: Any, get: Any) -> bytes:
    content = bytearray(*_checked(get_size(program)))
    _checked(get(program, content))
    return bytes(content)


def _checked(result: tuple[Any, ...]) -> tuple[Any, ...]:
    if result[0]:
        raise CompileError(f"NVRTC failed with {result[0].name}.")
    return result[1:]
