"""Muon's Newton-Schulz iteration, which pushes a matrix's singular values towards 1.

Two of its three products are symmetric, so `syrk` saves a third of the work.
Without a GPU, set GENCORE_DEVICE=emulator.
"""

import os

import torch

import gencore as gc

A, B, C = 3.4445, -4.7750, 2.0315
STEPS = 5


@gc.jit
def iterate(x):
    gram = gc.syrk(x, fill="full", out_dtype=x.dtype)
    polynomial = gc.syrk(gram, gram, alpha=C, beta=B, fill="full")
    return gc.gemm(polynomial, x, x, beta=A)


def iterate_with_matmul(x):
    gram = x @ x.mT
    return A * x + (B * gram + C * gram @ gram) @ x


def orthogonalize(x, iteration):
    x = x / x.norm()
    for _ in range(STEPS):
        x = iteration(x)
    return x


if __name__ == "__main__":
    where, rows = ("cpu", 64) if os.environ.get("GENCORE_DEVICE") == "emulator" else ("cuda", 1024)
    torch.manual_seed(0)
    gradient = torch.randn(rows, 2 * rows, dtype=torch.bfloat16, device=where)
    result = orthogonalize(gradient, iterate).double()
    exact = orthogonalize(gradient.double(), iterate_with_matmul)
    assert (result - exact).norm() < 0.05 * exact.norm()
    values = torch.linalg.svdvals(result)
    print(f"singular values from {values.min():.2f} to {values.max():.2f}")
