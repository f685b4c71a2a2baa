// The twin of templates/arch/thread.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
void shuffle(void* value, int bytes, int lane);
}

int thread_index();
int block_index();
int block_count();
void sync_block();
bool any_in_block(bool vote);
void sync_warp();
bool any_in_warp(bool vote);
u32 largest_in_warp(u32 value);

template <class T>
T shuffle(T value, int lane) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  emulator::shuffle(&value, sizeof(T), lane);
  return value;
}
template <class T>
T shuffle_xor(T value, int lanes) { return shuffle(value, thread_index() ^ lanes); }

inline void pin_register(f32&) {}
inline void pin_register(u32&) {}
inline void pin_register(s32&) {}

void wait_for_earlier_kernels();
inline void let_next_kernel_start() {}

}  // namespace gc
