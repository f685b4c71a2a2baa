// Warpgroup matrix multiplication (sm_90a). Wgmma<...>::issue(d, a, b, accumulate) starts
// d = a * b + (accumulate ? d : 0) on a 64 x kN tile, 32 bytes of K deep. a and b are
// shared-memory descriptors; d[j] is the warp's j-th 16x8 fragment. a may instead be the registers
// that mma.sync would take, which need a fence and a wait as d does.
template <class A, class B, int kN, bool kAIsKMajor, bool kBIsKMajor>
struct Wgmma;

GC_DEVICE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
GC_DEVICE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
// Returns once all but the warp's last kPending groups have finished.
template <int kPending>
GC_DEVICE void wgmma_wait() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory"); }
