"""The CUDA driver, NVRTC, the kernel cache and the array adapters."""
