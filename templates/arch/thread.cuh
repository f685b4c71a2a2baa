// Threads and warps. Blocks and grids are one-dimensional; every lane takes part in a warp call.
#define GC_DEVICE __device__ __forceinline__

GC_DEVICE int thread_index() { return threadIdx.x; }
GC_DEVICE int block_index() { return blockIdx.x; }
GC_DEVICE int block_count() { return gridDim.x; }
GC_DEVICE void sync_block() { __syncthreads(); }
GC_DEVICE bool any_in_block(bool vote) { return __syncthreads_or(vote); }
GC_DEVICE void sync_warp() { __syncwarp(); }
GC_DEVICE bool any_in_warp(bool vote) { return __any_sync(~0u, vote); }
GC_DEVICE u32 largest_in_warp(u32 value) { return __reduce_max_sync(~0u, value); }

// T is a 32-bit or 64-bit number.
template <class T>
GC_DEVICE T shuffle(T value, int lane) { return __shfl_sync(~0u, value, lane); }
template <class T>
GC_DEVICE T shuffle_xor(T value, int lanes) { return __shfl_xor_sync(~0u, value, lanes); }

// The compiler must have the value in a register here, and forgets how it was made. So it moves no use
// of an accumulator before a wait for it, and does not work out an address again in a loop.
GC_DEVICE void pin_register(f32& value) { asm volatile("" : "+f"(value)::"memory"); }
GC_DEVICE void pin_register(u32& value) { asm volatile("" : "+r"(value)::"memory"); }
GC_DEVICE void pin_register(s32& value) { asm volatile("" : "+r"(value)::"memory"); }

// Programmatic dependent launch: a kernel may start while the one before it drains, and must
// wait before it touches global memory.
GC_DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
GC_DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
