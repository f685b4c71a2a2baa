#include "thread.hpp"

#include "../machine/machine.hpp"

namespace gc {
using namespace emulator;

int thread_index() { return self->index; }
int block_index() { return self->block->index; }
int block_count() { return machine->job.blocks; }
void sync_block() { self->block->meeting.attend("sync_block"); }
bool any_in_block(bool vote) { return self->block->meeting.attend("any_in_block", vote); }
void sync_warp() { gather_warp("sync_warp", nullptr); }

bool any_in_warp(bool vote) { return largest_in_warp(vote); }

u32 largest_in_warp(u32 value) {
  warp_call("a vote or maximum of the warp", &value, [](auto values) {
    u32 largest = 0;
    for (int lane = 0; lane < kLanes; ++lane) largest = **values[lane] > largest ? **values[lane] : largest;
    for (int lane = 0; lane < kLanes; ++lane) **values[lane] = largest;
  });
  return value;
}

void emulator::shuffle(void* value, int bytes, int lane) {
  struct Operands { u64 offered; u32 source; void* result; } mine = {0, u32(lane) % kLanes, value};
  memcpy(&mine.offered, value, bytes);
  warp_call("shuffle", mine, [&](auto lanes) {
    for (int i = 0; i < kLanes; ++i) memcpy(lanes[i]->result, &lanes[lanes[i]->source]->offered, bytes);
  });
}

void wait_for_earlier_kernels() { self->block->follows_earlier_kernels = true; }

}  // namespace gc
