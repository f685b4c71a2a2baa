// The copy engine (sm_90a). Coordinates come fastest axis first. A load signals its bytes on
// `barrier`; with kMulticast it lands, and signals, at the same addresses in each of `blocks`.
GC_DEVICE void prefetch_tensor_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// A box of a five-axis tiled map.
template <bool kMulticast>
GC_DEVICE void tma_load(u32 to, const TensorMap& map, const int (&at)[5], u32 barrier, u16 blocks) {
  if constexpr (kMulticast) {
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3, %4, %5, %6}], [%7], %8;"
                 ::"r"(to), "l"(&map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]),
                 "r"(barrier), "h"(blocks) : "memory");
  } else {
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4, %5, %6}], [%7];"
                 ::"r"(to), "l"(&map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]),
                 "r"(barrier) : "memory");
  }
}
// In a barrier's place, it only asks L2 for the box. That reads nothing, so it may precede a kernel's wait.
struct ToL2 {};
template <bool>
GC_DEVICE void tma_load(u32, const TensorMap& map, const int (&at)[5], ToL2, u16) {
  asm volatile("cp.async.bulk.prefetch.tensor.5d.L2.global [%0, {%1, %2, %3, %4, %5}];"
               ::"l"(&map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]) : "memory");
}
// The same for a run of whole 16-byte pieces.
GC_DEVICE void prefetch_bytes(const void* from, u32 bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes) : "memory");
}
// `policy` tells L2 how long to keep it. The default is evict_normal, as CUTLASS encodes it.
GC_DEVICE void tma_store(const TensorMap& map, const int (&at)[5], u32 from, u64 policy = 1ull << 60) {
  asm volatile("cp.async.bulk.tensor.5d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2, %3, %4, %5}], [%6], %7;"
               ::"l"(&map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]), "r"(from), "l"(policy) : "memory");
}
GC_DEVICE void tma_store_commit() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }
// Returns once all but this thread's last kPending groups of stores have read their shared memory.
template <int kPending>
GC_DEVICE void tma_store_wait() { asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory"); }
// Shows this thread's plain writes to shared memory to the copy engine and to wgmma.
GC_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
