// The twin of templates/arch/tma_im2col.cuh.j2. Every map is held with three spatial axes.
#pragma once

#include "tma.hpp"

namespace gc {

template <bool kMulticast>
void tma_load_im2col(u32 to, const TensorMap& map, const int (&at)[5], const u16 (&tap)[3], u32 barrier, u16 blocks) {
  emulator::tma_load(to, map, at, tap, 3, barrier, kMulticast, blocks);
}
template <bool kMulticast>
void tma_load_im2col(u32 to, const TensorMap& map, const int (&at)[4], const u16 (&tap)[2], u32 barrier, u16 blocks) {
  const int all[] = {at[0], at[1], at[2], 0, at[3]};
  const u16 taps[] = {tap[0], tap[1], 0};
  emulator::tma_load(to, map, all, taps, 2, barrier, kMulticast, blocks);
}
template <bool kMulticast>
void tma_load_im2col(u32 to, const TensorMap& map, const int (&at)[3], const u16 (&tap)[1], u32 barrier, u16 blocks) {
  const int all[] = {at[0], at[1], 0, 0, at[2]};
  const u16 taps[] = {tap[0], 0, 0};
  emulator::tma_load(to, map, all, taps, 1, barrier, kMulticast, blocks);
}
template <bool>
void tma_load_im2col(u32, const TensorMap&, const int*, const u16*, ToL2, u16) {}

}  // namespace gc
