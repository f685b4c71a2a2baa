#include "cluster.hpp"

#include "../machine/machine.hpp"

namespace gc {
using namespace emulator;

int rank_in_cluster() { return self->block->rank; }

void sync_cluster() {
  Cluster* cluster = self->block->cluster;
  cluster->meeting.attend("sync_cluster");
  if (cluster->settled_rounds == cluster->meeting.rounds) return;
  cluster->settled_rounds = cluster->meeting.rounds;
  for (int i = machine->signals.size(); i--;) {  // Arrivals from before it have landed; copies need not have.
    const Signal& signal = machine->signals[i];
    if (signal.arrivals && signal.block->cluster == cluster) deliver(i);
  }
}

void emulator::sync_some(int threads) {
  self->block->smaller_meeting.expected = threads;
  self->block->smaller_meeting.attend("sync_some");
}

bool any_in_warpgroup(bool vote) {
  Meeting& meeting = self->block->warpgroup_meetings[self->index / 128];
  meeting.expected = 128;
  return meeting.attend(__func__, vote);
}

bool elect_lane() {
  gather_warp("elect_lane", nullptr);
  return self->lane() == 0;
}

// A warp grows only by what others of its block have given up.
void emulator::set_registers(int count, bool grows) {
  const char* name = grows ? "grow_registers" : "shrink_registers";
  if (gather_warp(name, nullptr)) {
    Block& block = *self->block;
    const int change = count - self->warp->registers;
    if (count % 8 || count < 24 || count > 256) fault("%s takes a multiple of 8 from 24 to 256, not %d", name, count);
    while (change > block.spare_registers) sleep_on(block.register_waiters, "grow_registers, with too few to spare");
    block.spare_registers -= change;
    self->warp->registers = count;
    wake(block.register_waiters);
  }
  gather_warp(name, nullptr);
}

void barrier_init(u32 barrier, int arrivals) {
  Block& block = *self->block;
  const u32 offset = shared_offset(__func__, barrier, 8, 8);
  if (arrivals < 1 || arrivals >= 1 << 20) fault("barrier_init takes 1 to 2^20 - 1 arrivals, not %d", arrivals);
  write_shared(__func__, offset, 8);
  block.words[offset / 4].state = block.words[offset / 4 + 1].state = Word::kBarrier;
  block.barriers.push_back({offset, arrivals, arrivals, block.cluster->meeting.rounds});
}

void barrier_arrive(u32 barrier) { update_barrier(find_barrier(__func__, *self->block, barrier), 1, 0); }

void barrier_arrive_at(u32 barrier, int rank) {
  Block& block = block_of_rank(__func__, rank);
  Mbarrier& target = find_barrier(__func__, block, barrier);
  if (&block == self->block) update_barrier(target, 1, 0); else send({&block, &target, 1, 0, {}});
}

void store_at(u32 to, const u32 (&words)[4], u32 barrier, int rank) {
  Block& block = block_of_rank(__func__, rank);
  Signal signal = {&block, &find_barrier(__func__, block, barrier), 0, 16, {}};
  memcpy(claim_to_write(__func__, block, shared_offset(__func__, to, 16, 16), 16, signal.claims), words, 16);
  for (Signal& earlier : machine->signals) {  // Stores travel together, or there would be thousands.
    if (earlier.barrier != signal.barrier || earlier.arrivals) continue;
    earlier.bytes += 16;
    return earlier.claims.push_back(signal.claims[0]);
  }
  send(static_cast<Signal&&>(signal));
}

void barrier_arrive_expecting(u32 barrier, int bytes) {
  update_barrier(find_barrier(__func__, *self->block, barrier), 1, -bytes);
}

void barrier_wait(u32 barrier, int parity) {
  if (parity & ~1) fault("barrier_wait takes parity 0 or 1, not %d", parity);
  Mbarrier& target = find_barrier(__func__, *self->block, barrier);
  self->barrier = &target;
  while (target.phase % 2 == parity) sleep_on(target.waiters, __func__);
  target.is_seen = true;
  self->barrier = nullptr;
}

}  // namespace gc
