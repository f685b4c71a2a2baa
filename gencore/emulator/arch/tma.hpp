// The twin of templates/arch/tma.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
// A `tap` makes it an im2col load over `axes` spatial axes. Without `multicast`, `blocks` is ignored.
void tma_load(u32 to, const TensorMap& map, const int* at, const u16* tap, int axes, u32 barrier,
              bool multicast, u16 blocks);
void tma_store_wait(int pending);
}  // namespace emulator

inline void prefetch_tensor_map(const TensorMap&) {}

template <bool kMulticast>
void tma_load(u32 to, const TensorMap& map, const int (&at)[5], u32 barrier, u16 blocks) {
  emulator::tma_load(to, map, at, nullptr, 0, barrier, kMulticast, blocks);
}
struct ToL2 {};
template <bool>
void tma_load(u32, const TensorMap&, const int (&)[5], ToL2, u16) {}
inline void prefetch_bytes(const void*, u32) {}
void tma_store(const TensorMap& map, const int (&at)[5], u32 from, u64 policy = 0);
void tma_store_commit();
template <int kPending>
void tma_store_wait() { emulator::tma_store_wait(kPending); }
void fence_async_proxy();

}  // namespace gc
