// The twin of templates/arch/tma_im2col.cuh.
#pragma once

#include "tma.hpp"

namespace gc {

template <bool kMulticast>
void tma_load_im2col(u32 to, const TensorMap& map, const int (&at)[5], const u16 (&tap)[3], u32 barrier, u16 blocks) {
  emulator::tma_load(to, map, at, tap, barrier, kMulticast, blocks);
}

}  // namespace gc
