// The twin of templates/arch/cp_async.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
void copy_async(u32 to, const void* from, int bytes, int valid_bytes);
void copy_async_wait(int pending);
}  // namespace emulator

template <int kBytes>
void copy_async(u32 to, const void* from, int valid_bytes) {
  static_assert(kBytes == 4 || kBytes == 8 || kBytes == 16);
  emulator::copy_async(to, from, kBytes, valid_bytes);
}
void copy_async_commit();
template <int kPending>
void copy_async_wait() { emulator::copy_async_wait(kPending); }

template <class T>
T opaque(T address) { return address; }

}  // namespace gc
