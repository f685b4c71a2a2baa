"""Builds the machine, once, and each kernel as shared libraries."""

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from gencore.core.errors import CompileError
from gencore.runtime import cache

_HERE = Path(__file__).parent
_TEMPLATES = _HERE.parent / "templates"
_COMMON = ("-march=native", "-fPIC", "-shared", "-pipe", "-fno-exceptions")
_AS_ON_A_GPU = ("-fno-strict-aliasing", "-fwrapv", "-ffp-contract=off", "-fno-math-errno")
_MACHINE = (
    "-std=c++17",  # Its standard headers are quicker to read than those of C++20.
    *("-O2", "-ftree-vectorize", "-fno-trapping-math", "-fno-semantic-interposition"),
    "-U_FORTIFY_SOURCE",  # Its longjmp refuses to leave a fiber's stack.
    *("-Wl,-Bsymbolic", "-pthread", "-lrt"),
)
# A kernel links to nothing: it finds the primitives, and libm, in the loaded machine.
_KERNEL = ("-O1", "-std=c++20", "-w", "-fvisibility=hidden", "-fno-stack-protector", "-nostdlib")
_MESSAGE_CHARACTERS = 4000
_machine_lock = threading.Lock()


def usable_compiler() -> str:
    """The C++ compiler's command. Raises if it cannot be run."""
    compiler = os.environ.get("CXX") or "c++"
    _identity(compiler)
    return compiler


def machine_library() -> ctypes.CDLL:
    """The scheduler and the twins of the primitives."""
    with _machine_lock:
        return _machine_library()


@functools.cache
def kernel_entry(name: str, source: str) -> ctypes.c_void_p:
    """Compiles rendered source against the twins. Returns a function of the bytes of `Params`."""
    text = f'{_includes("arch/*.hpp")}#line 1 "{name}.cu"\n{source}\nGC_ENTRY({name})\n'
    image = _build(name, text, _KERNEL, ("host.hpp", "arch/*.hpp"))
    machine_library()
    return ctypes.cast(_open(name, image, ctypes.RTLD_LOCAL).gencore_entry, ctypes.c_void_p)


@functools.cache
def _machine_library() -> ctypes.CDLL:
    image = _build("the emulator", _includes("*/*.cpp"), _MACHINE, ("**/*.[ch]pp",))
    return _open("the emulator", image, ctypes.RTLD_GLOBAL)


def _includes(pattern: str) -> str:
    return "".join(f'#include "{p.relative_to(_HERE)}"\n' for p in sorted(_HERE.glob(pattern)))


def _build(what: str, text: str, options: Sequence[str], patterns: tuple[str, ...]) -> bytes:
    compiler = usable_compiler()
    options = (*_COMMON, *_AS_ON_A_GPU, *options)

    def make() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "library.so")
            paths = (f"-I{_HERE}", f"-I{_TEMPLATES}", "-o", str(library))
            _run(compiler, (*paths, *options), text, what)
            return library.read_bytes()

    return cache.fetch("so", (_identity(compiler), *options, _contents(patterns), text), make)


@functools.cache
def _contents(patterns: tuple[str, ...]) -> str:
    paths = sorted(path for pattern in patterns for path in _HERE.glob(pattern))
    return "".join(p.read_text("utf-8") for p in (_TEMPLATES / "include/elements.cuh", *paths))


@functools.cache
def _identity(compiler: str) -> str:
    """The predefined macros, which give the compiler's version and the processor's features."""
    macros = _run(compiler, ("-march=native", "-dM", "-E"), "", "an empty file")
    return "".join(sorted(macros.splitlines()))


def _run(compiler: str, options: Sequence[str], text: str, what: str) -> str:
    try:
        command = [*shlex.split(compiler), "-x", "c++", "-", *options]
        done = subprocess.run(
            command, input=text, capture_output=True, encoding="utf-8", errors="replace"
        )
    except (OSError, ValueError) as error:
        raise CompileError(
            f"The emulator needs a C++ compiler, and {compiler!r} cannot be run ({error}). "
            "Install g++ or clang++ (`apt install g++`, `dnf install gcc-c++`), or name one in CXX."
        ) from None
    if done.returncode:
        raise CompileError(
            f"{compiler!r} cannot compile {what}. The emulator needs g++ 11, clang++ 14 or later "
            f"on Linux; CXX names the compiler.\n{done.stderr[:_MESSAGE_CHARACTERS]}"
        )
    return done.stdout


def _open(what: str, image: bytes, mode: int) -> ctypes.CDLL:
    # The loader knows a library by its path, so the name must never come twice.
    with tempfile.NamedTemporaryFile(prefix=f"gencore-{os.urandom(8).hex()}", suffix=".so") as file:
        file.write(image)
        file.flush()
        try:
            return ctypes.CDLL(file.name, mode)
        except OSError as error:
            raise CompileError(
                f"Cannot load {what}: {error}. Every primitive needs its twin, and TMPDIR must "
                "name a folder from which programs may run."
            ) from None
