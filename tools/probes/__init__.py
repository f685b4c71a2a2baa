"""Small kernels that exercise each primitive, so that the emulator can be compared with a GPU."""
