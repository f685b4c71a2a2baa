// Starts clusters and decides who runs. A warp, picked by the seed, runs until all its lanes
// wait: the further it gets ahead of the others, the likelier a missing barrier shows.
#include "machine.hpp"

namespace gc::emulator {

Machine* machine;
Thread* self;

namespace {

constexpr int kSwitchesPerTurn = 1 << 14, kSwitchesPerSlice = 1 << 16;
void* scheduler_stack_pointer;
int switches_left;  // In the running warp's turn.

u32 lane_bit() { return 1u << self->lane(); }

Thread* pick_lane(Warp& warp) {
  const u32 first = random_below(kLanes);
  const u32 rotated = warp.ready >> first | warp.ready << (-first % kLanes);
  return warp.lanes + (first + __builtin_ctz(rotated)) % kLanes;
}

// Returns once the thread has been made ready again, and is picked.
void suspend(const char* name) {
  Thread& thread = *self;
  thread.waits_at = name;
  thread.warp->ready &= ~lane_bit();
  self = --switches_left > 0 && thread.warp->ready ? pick_lane(*thread.warp) : nullptr;
  gencore_switch_fiber(&thread.stack_pointer, self ? self->stack_pointer : scheduler_stack_pointer);
}

void run_thread() {
  machine->job.entry(machine->job.params);
  Block& block = *self->block;
  if (!self->warp->accumulators.empty()) fault("it exits with no wgmma_wait for its last wgmma");
  self->exited = true;
  ++machine->progress;
  block.meeting.leave();
  block.cluster->meeting.leave();
  if (block.exited()) {
    for (const Thread& thread : block.threads) {
      if (thread.stores.claims.empty()) continue;
      fault("the block exits while a tma_store of thread %d may still read its shared memory; "
            "call tma_store_wait first", thread.index);
    }
    for (const Signal& signal : machine->signals) {
      if (signal.block != &block) continue;
      fault("the block exits while %s is on its way to the mbarrier at offset %u",
            signal.bytes ? "a copy" : "another block's arrival", signal.barrier->offset);
    }
  }
  suspend("exit");
}

void start_block(Block& block, Cluster& cluster, int rank) {
  const Job& job = machine->job;
  block.cluster = &cluster;
  block.index = machine->started_blocks++;
  block.rank = rank;
  block.meeting.expected = job.threads;
  block.shared.assign(job.shared_bytes, 0xff);  // NaN in every float type.
  block.words.resize((job.shared_bytes + 3) / 4);
  block.threads = std::vector<Thread>(job.threads);
  block.warps = std::vector<Warp>((job.threads + kLanes - 1) / kLanes);
  const int first_stack = (cluster.slot * job.cluster_blocks + rank) * job.threads;
  for (int i = 0; i < job.threads; ++i) {
    Thread& thread = block.threads[i];
    thread.stack_pointer = new_fiber(first_stack + i, run_thread);
    thread.block = &block;
    thread.index = i;
    thread.warp = &block.warps[i / kLanes];
    thread.warp->lanes = &thread - thread.lane();
    thread.warp->ready |= 1u << thread.lane();
    thread.warp->registers = job.threads <= 256 ? 256 : 65536 / job.threads / 8 * 8;
  }
}

void start_cluster(int slot) {
  const Job& job = machine->job;
  if (machine->started_blocks == job.blocks) return;
  Cluster& cluster = machine->clusters.emplace_back();
  cluster.slot = slot;
  cluster.meeting.expected = job.cluster_blocks * job.threads;
  cluster.blocks = std::vector<Block>(job.cluster_blocks);
  for (int rank = 0; rank < job.cluster_blocks; ++rank) start_block(cluster.blocks[rank], cluster, rank);
}

// Keeps a uniform choice among all that it has been offered.
template <class T>
struct Lottery {
  T winner = {};
  int entries = 0;
  void offer(T entry) { if (random_below(++entries) == 0) winner = entry; }
};

// Returns how many switches the turn took.
int run_warp(Warp& warp) {
  const bool random = machine->job.completion == Completion::kRandom;
  const int turn = switches_left = random ? 1 << random_below(12) : kSwitchesPerTurn;
  self = pick_lane(warp);
  gencore_switch_fiber(&scheduler_stack_pointer, self->stack_pointer);
  Cluster* cluster = warp.lanes->block->cluster;
  if (cluster->meeting.expected == 0) {
    const int slot = cluster->slot;
    machine->clusters.remove_if([&](const Cluster& other) { return &other == cluster; });
    start_cluster(slot);
  }
  return turn - switches_left;
}

// Runs a warp. Only when none can run does something complete, and only what a thread waits for.
int step() {
  Lottery<Warp*> ready, dawdling;
  for (Cluster& cluster : machine->clusters) {
    for (Block& block : cluster.blocks) {
      for (Warp& warp : block.warps) {
        if (warp.ready) ready.offer(&warp);
        if (warp.dawdling) dawdling.offer(&warp);
      }
    }
  }
  const int signals = machine->signals.size();
  if (machine->job.completion == Completion::kRandom && signals && random_below(4) == 0) {
    deliver(random_below(signals));
  } else if (ready.entries) {
    return run_warp(*ready.winner);
  } else {
    Lottery<int> awaited;
    for (int i = 0; i < signals; ++i) {
      if (!machine->signals[i].barrier->waiters.empty()) awaited.offer(i);
    }
    if (int(random_below(awaited.entries + dawdling.entries)) < awaited.entries) {
      deliver(awaited.winner);
    } else if (dawdling.entries) {
      dawdling.winner->ready = dawdling.winner->dawdling;
      dawdling.winner->dawdling = 0;
    } else {
      report_deadlock();
    }
  }
  return 1;
}

void run_slice() {
  if (machine->started_blocks == 0) {
    const int resident = machine->job.sm_count / machine->job.cluster_blocks;
    for (int slot = 0; slot == 0 || slot < resident; ++slot) start_cluster(slot);
  }
  for (int switches = 0; switches < kSwitchesPerSlice && !machine->clusters.empty();) switches += step();
}

}  // namespace

u32 random_below(u32 limit) {
  machine->random_state = machine->random_state * 6364136223846793005 + 1442695040888963407;
  return (machine->random_state >> 32) * limit >> 32;
}

bool completes_at_once() {
  const Completion completion = machine->job.completion;
  return completion == Completion::kEarly || (completion == Completion::kRandom && random_below(4) == 0);
}

void sleep_on(Waiters& waiters, const char* name) {
  waiters.push_back(self);
  suspend(name);
}

void wake(Waiters& waiters) {
  for (Thread* thread : waiters) thread->warp->ready |= 1u << thread->lane();
  waiters.clear();
}

void dawdle() {
  if (completes_at_once()) return;
  self->warp->dawdling |= lane_bit();
  suspend("an asynchronous wait");
}

bool gather_warp(const char* name, void* operands) {
  Warp& warp = *self->warp;
  if (warp.gathered && warp.call != name && strcmp(warp.call, name)) {
    fault("it calls %s while other lanes of its warp are at %s", name, warp.call);
  }
  warp.call = name;
  warp.operands[self->lane()] = operands;
  warp.gathered |= lane_bit();
  if (warp.gathered != ~0u) {
    suspend(name);
    return false;
  }
  warp.gathered = 0;
  warp.ready = ~0u;
  return true;
}

bool Meeting::attend(const char* name, bool vote) {
  votes |= vote;
  if (int(waiters.size()) + 1 == expected) open(); else sleep_on(waiters, name);
  return outcome;
}

void Meeting::leave() {
  if (int(waiters.size()) == --expected) open();
}

void Meeting::open() {
  outcome = votes;
  votes = false;
  ++rounds;
  wake(waiters);
}

// The interface to Python, which runs a launch in slices so that it can be interrupted.
extern "C" {

void gencore_start(const Job* job) { machine = new Machine{*job, job->seed}; }
const char* gencore_advance(double spin_limit_s) { return catch_faults(run_slice, spin_limit_s); }
bool gencore_is_running() { return !machine->clusters.empty(); }
u64 gencore_progress() { return machine->progress; }
void gencore_stop() {
  delete machine;
  self = nullptr;
}

}

}  // namespace gc::emulator
