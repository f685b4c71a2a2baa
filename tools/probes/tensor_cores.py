"""Probes of mma.sync and wgmma: their layouts, and how they round."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gencore.core.dtypes import BF16, E4M3, E5M2, F16, F32, F64, S8, S32, DType
from gencore.kernel.wgmma import Atom, Scheme
from probes.harness import Bytes, Probe, Spec, kernel_body, noise

ATOMS = (
    Atom(Scheme(F16, F16), 256, True, True),
    Atom(Scheme(BF16, BF16), 40, True, True),
    Atom(Scheme(BF16, BF16), 128, False, False),
    Atom(Scheme(F16, F16), 48, True, False),
    Atom(Scheme(BF16, BF16), 8, False, True),
    Atom(Scheme(F32, F32), 32, True, True),
    *(Atom(Scheme(a, b), 32, True, True) for a, b in ((E4M3, E4M3), (E5M2, E5M2))),
    *(Atom(Scheme(a, b), 32, True, True) for a, b in ((E4M3, E5M2), (E5M2, E4M3), (S8, S8))),
)
_FILLS = ("near one", "tiny", "huge", "sparse", "any bits")
_FRACTION_BITS = {E4M3: 3, E5M2: 2, F16: 10, BF16: 7, F32: 23, F64: 52}
_SWIZZLE_CODES = {16: 0, 128: 1, 64: 2, 32: 3}
_OPERAND_BYTES = 32768
_MMA_BLOCKS = 16


def probes() -> Iterator[tuple[str, Probe]]:
    """Each with its name."""
    spec = Spec("mma", kernel_body("mma_sync"))
    types = ((F16, F32), (BF16, F32), (F32, F32), (S8, S32), (F64, F64))
    for index, (dtype, accumulator) in enumerate(types):
        # Which NaN float64 gives depends on the host, so it gets none.
        for fill in _FILLS[:2] if dtype in (S8, F64) else _FILLS:
            name, lanes = f"mma_sync {dtype.short} {fill}", 32 * _MMA_BLOCKS
            sums = _numbers(f"{name} d", accumulator, fill, lanes * 4 * accumulator.size_bytes, 2)
            operands = _numbers(name, dtype, fill, lanes * 6 * accumulator.size_bytes)
            data = np.hstack([sums.reshape(lanes, -1), operands.reshape(lanes, -1)]).tobytes()
            yield name, Probe(spec, data, sums.size, (index,), clusters=_MMA_BLOCKS)

    for atom in ATOMS:
        for swizzle_bytes in _SWIZZLE_CODES:
            yield _wgmma(atom, swizzle_bytes)
        if atom.a_is_k_major and atom.b_is_k_major:
            yield from (_wgmma(atom, fill=fill) for fill in _FILLS[1:])
    yield _wgmma(ATOMS[1], accumulate=False, fill="any bits")
    for swizzle_bytes in (32, 64, 128):
        for row in (1, 3, 8, 29):
            yield _wgmma(ATOMS[1], swizzle_bytes, row=row)
            yield _wgmma(ATOMS[2], swizzle_bytes, row=row)


def _wgmma(
    atom: Atom,
    swizzle_bytes: int = 128,
    *,
    fill: str = "near one",
    row: int = 0,
    accumulate: bool = True,
) -> tuple[str, Probe]:
    majors = (atom.a_is_k_major, atom.b_is_k_major)
    name = (
        f"wgmma {atom.a} {atom.b} n{atom.n} {'-'.join('k' if k else 'mn' for k in majors)} "
        f"swizzle {swizzle_bytes} row {row} {fill}{'' if accumulate else ' from zero'}"
    )
    settings = [ATOMS.index(atom), int(accumulate)]
    for operand, is_k_major in enumerate(majors):
        start = operand * _OPERAND_BYTES + row * swizzle_bytes
        settings += (start, *_offsets(is_k_major, swizzle_bytes), _SWIZZLE_CODES[swizzle_bytes])
    a = _numbers(f"{name} a", atom.scheme.a, fill, _OPERAND_BYTES)
    b = _numbers(f"{name} b", atom.scheme.b, fill, _OPERAND_BYTES)
    sums = _numbers(f"{name} d", atom.accumulator, fill, 64 * atom.n * 4, 2)
    spec = Spec("warpgroup", kernel_body("wgmma"), 128, 1, 2 * _OPERAND_BYTES, ATOMS)
    return name, Probe(spec, np.hstack([a, b, sums]).tobytes(), sums.size, tuple(settings))


def _offsets(is_k_major: bool, swizzle_bytes: int) -> tuple[int, int, int]:
    """The step to the next instruction, and the leading and stride offsets: all different."""
    group_bytes = 8 * swizzle_bytes
    if swizzle_bytes == 16:
        return 256, 128, 640
    if is_k_major:
        return 32 if swizzle_bytes > 32 else 8192, 16, group_bytes
    return 2 * group_bytes, 5 * group_bytes, group_bytes


def _numbers(label: str, dtype: DType, fill: str, size_bytes: int, degree: int = 1) -> Bytes:
    """Random numbers with chosen exponents. Sums have degree 2, and so the size of products."""
    raw = noise(label, size_bytes)
    if dtype.kind == "int" or fill == "any bits":
        return raw
    bits: NDArray[Any] = raw.view(f"u{dtype.size_bytes}")
    fraction_bits = _FRACTION_BITS[dtype]
    top = 2 ** (8 * dtype.size_bytes - 1 - fraction_bits) - 1
    draws = noise(f"{label} exponents", bits.size).astype(np.int64)
    # Tiny products are subnormal in float32, and huge ones overflow it, if the type reaches so far.
    centre = {"tiny": -70, "huge": 61}.get(fill, 0) * degree + top // 2
    fields = np.clip(np.clip(centre, 0, top - 1) + draws % 7 - 3, 0, top - 1).astype(bits.dtype)
    bits = bits & ~bits.dtype.type(top << fraction_bits) | fields << fraction_bits
    if fill == "sparse":  # Zeros of both signs.
        bits = np.where(draws < 32, bits, bits & 1 << 8 * dtype.size_bytes - 1)
    return np.frombuffer(bits.tobytes(), np.uint8)
