// The phases of mbarriers, and the signals that are on their way to them.
#include "machine.hpp"

namespace gc::emulator {

Block& block_of_rank(const char* name, int rank) {
  const int blocks = machine->job.cluster_blocks;
  if (rank < 0 || rank >= blocks) fault("%s names block %d of a cluster of %d", name, rank, blocks);
  Block& block = self->block->cluster->blocks[rank];
  if (block.exited()) fault("%s reaches block %d, which has exited", name, block.index);
  return block;
}

// `address` is in the running block; the result lies at the same offset of `block`.
Mbarrier& find_barrier(const char* name, Block& block, u32 address) {
  const u32 offset = shared_offset(name, address, 8, 8);
  for (Mbarrier& barrier : block.barriers) {
    if (barrier.offset != offset) continue;
    if (&block != self->block && barrier.cluster_round == block.cluster->meeting.rounds) break;
    return barrier;
  }
  fault("%s uses the mbarrier at offset %u of block %d, which may not be initialised yet; it takes "
        "barrier_init and then %s", name, offset, block.index,
        &block == self->block ? "sync_block" : "sync_cluster");
}

// Counts arrivals and bytes that have landed. Negative bytes are newly expected.
void update_barrier(Mbarrier& barrier, int arrivals, int bytes) {
  if (arrivals > barrier.missing_arrivals) {
    fault("the mbarrier at offset %u gets more than its %d arrivals in phase %d", barrier.offset,
          barrier.arrivals, barrier.phase);
  }
  barrier.missing_arrivals -= arrivals;
  barrier.missing_bytes -= bytes;
  if (barrier.missing_bytes >= 1 << 20 || barrier.missing_bytes <= -(1 << 20)) {
    fault("the mbarrier at offset %u counts %d bytes, and the limit is 2^20 - 1", barrier.offset,
          barrier.missing_bytes);
  }
  if (barrier.missing_arrivals || barrier.missing_bytes) return;
  if (!barrier.is_seen) {
    fault("the mbarrier at offset %u ends phase %d before any thread has waited for the one before",
          barrier.offset, barrier.phase);
  }
  barrier.missing_arrivals = barrier.arrivals;
  barrier.is_seen = false;
  ++barrier.phase;
  wake(barrier.waiters);
}

void send(Signal&& signal) {
  machine->signals.push_back(static_cast<Signal&&>(signal));
  if (completes_at_once()) deliver(machine->signals.size() - 1);
}

void deliver(int index) {
  const Signal& signal = machine->signals[index];
  release(*signal.block, signal.claims.data(), signal.claims.size());
  update_barrier(*signal.barrier, signal.arrivals, signal.bytes);
  machine->signals.erase(machine->signals.begin() + index);
}

}  // namespace gc::emulator
