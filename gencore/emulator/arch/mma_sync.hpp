// The twin of templates/arch/mma_sync.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
void mma_sync(Format format, void* d, const u32* a, const u32* b);
}

template <class T, class Accumulator>
void mma_sync(Accumulator (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  emulator::mma_sync(emulator::kFormat<T>, d, a, b);
}
void mma_sync(f64 (&d)[4], const f64 (&a)[4], const f64 (&b)[2]);

}  // namespace gc
