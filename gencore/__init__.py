"""GEMM, rank-k and convolution kernels for NVIDIA GPUs, generated from Jinja templates."""
