"""Prints the tables of docs/accuracy.md: gencore's error beside cuBLAS's. Needs PyTorch and a GPU.

python tools/accuracy.py
"""

from collections.abc import Callable
from typing import Any

import torch

import gencore as gc
from gencore.tuning.timing import Contender, time_calls

Fill = Callable[[int, int], torch.Tensor]
SIZE = 1024
LARGEST = torch.finfo(torch.float32).max


def normal(rows: int, columns: int) -> torch.Tensor:
    return torch.randn(rows, columns, dtype=torch.float64, device="cuda")


def positive(scale: float) -> Fill:
    return lambda *shape: scale * torch.rand(shape, dtype=torch.float64, device="cuda")


def mixed(rows: int, columns: int) -> torch.Tensor:
    return normal(rows, columns) * torch.exp2(positive(60)(rows, columns) - 30)


DATA: dict[str, tuple[Fill, Fill]] = {
    "normal": (normal, normal),
    "all positive": (positive(1), positive(1)),
    "2^-30 to 2^30 within a row": (mixed, mixed),
    "huge": (positive(LARGEST), positive(2.0**-30)),
    "tiny": (positive(2.0**-115), positive(2.0**40)),
    "subnormal": (positive(2.0**-135), positive(2.0**100)),
}
MODES: list[tuple[Any, Any]] = [
    (torch.float16, None),
    (torch.bfloat16, None),
    (torch.float8_e4m3fn, None),
    (torch.float8_e4m3fn, "fast"),
    (torch.float32, None),
    (torch.float32, "fast"),
    (torch.float32, "tf32"),
    (torch.float32, "ieee"),
    (torch.complex64, None),
    (torch.float64, None),
    (torch.complex128, None),
]


def widened(values: torch.Tensor) -> torch.Tensor:
    return values.to(torch.complex128 if values.is_complex() else torch.float64)


def errors(a: torch.Tensor, b: torch.Tensor, *results: torch.Tensor) -> list[float]:
    """Relative Frobenius errors. Leading bits multiply exactly, so float64 can judge itself."""
    a, b = widened(a), widened(b)
    is_double = results[0].real.element_size() == 8
    rounder = 2**35 * (1 + 1j if a.is_complex() else 1) if is_double else 0
    high_a, high_b = a + rounder - rounder, b + rounder - rounder
    leading = high_a @ high_b
    rest = high_a @ (b - high_b) + (a - high_a) @ b
    return [float((widened(each) - leading - rest).norm() / leading.norm()) for each in results]


def cublas(a: torch.Tensor, b: torch.Tensor, precision: str | None) -> torch.Tensor:
    """With a float32 result for the narrow types, so that only the sums are compared."""
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    if a.element_size() == 1:
        one, is_fast = torch.ones((), device="cuda"), precision == "fast"
        return torch._scaled_mm(a, b, one, one, out_dtype=torch.float32, use_fast_accum=is_fast)
    return torch.mm(a, b, out_dtype=torch.float32) if a.element_size() == 2 else a @ b


def print_modes() -> None:
    print("| Type | `precision` | gencore | cuBLAS |\n|---|---|---|---|")
    for dtype, precision in MODES:
        wide = torch.complex128 if dtype.is_complex else torch.float64
        a, w = torch.randn(2, 2 * SIZE, 4096, dtype=wide, device="cuda").to(dtype)
        theirs = cublas(a, w.T, precision)
        ours = gc.gemm(a, w.T, precision=precision, out_dtype=theirs.dtype)
        figures = " | ".join(f"{error:.1e}" for error in errors(a, w.T, ours, theirs))
        print(f"| {str(dtype).removeprefix('torch.')} | {precision or 'default'} | {figures} |")


def print_float32() -> None:
    depths = (8, 32, 64, 128, 256, 1024, 4096, 65536)
    print(f"| Data | {' | '.join(f'k = {k}' for k in depths)} |\n|---{'|---' * len(depths)}|")
    for name, (first, second) in DATA.items():
        ratios = []
        for k in depths:
            a, b = first(2 * SIZE, k).float(), second(k, 2 * SIZE).float()
            ours, theirs = errors(a, b, gc.gemm(a, b), cublas(a, b, None))
            ratios.append(f"{ours / theirs:.2f}")
        print(f"| {name} | {' | '.join(ratios)} |")


def print_rerouted() -> None:
    print("| Size | Layout | gencore, us | SGEMM, us | Ratio |\n|---|---|---|---|---|")
    for size in (SIZE // 2, SIZE, 2 * SIZE, 4 * SIZE):
        a, b = torch.randn(2, size, size, device="cuda")
        a, b = a * 2.0**-115, b * 2.0**40  # No step of any tile can be split.
        for layout in ("nn", "nt", "tn", "tt"):
            ours, theirs = _times_us(
                *(x.T if t == "t" else x for x, t in zip((a, b), layout, strict=True))
            )
            print(f"| {size}³ | {layout} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} |")


def _times_us(a: torch.Tensor, b: torch.Tensor) -> list[float]:
    out = gc.gemm(a, b)
    contenders: list[Contender] = [
        lambda _: gc.gemm(a, b, out=out),
        lambda _: torch.mm(a, b, out=out),
    ]
    for contender in contenders:
        contender(0)
    return time_calls(contenders, 1, torch.cuda.current_stream().cuda_stream, seconds=0.02)


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.cuda.stream(torch.cuda.Stream()):
        for table in (print_modes, print_float32, print_rerouted):
            table()
            print()
