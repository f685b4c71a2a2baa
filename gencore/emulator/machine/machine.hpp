// The emulated GPU, as the twins of the primitives see it. One launch runs at a time.
#pragma once

#include <stdio.h>
#include <string.h>

#include <list>
#include <vector>

#include "../host.hpp"

namespace gc::emulator {

constexpr int kLanes = 32;

// The next three types mirror those in machine.py.
enum class Completion : int { kLate, kEarly, kRandom };

// The memory of one view among a launch's arguments.
struct Region {
  const char* name;
  u64 begin, end;
  u64 run_bytes;  // Adjacent bytes that lie at every sum of multiples of the strides.
  struct Axis { u64 size, stride_bytes; };
  const Axis* axes;  // Widest stride first.
  int axis_count;
  int written;
};

struct Job {
  void (*entry)(const void* params);
  const void* params;
  const Region* regions;
  u64 seed;
  int region_count, blocks, threads, cluster_blocks, shared_bytes, sm_count;
  Completion completion;
};

struct Thread;
struct Block;
struct Cluster;
using Waiters = std::vector<Thread*>;

// Shared memory that an asynchronous operation holds until it completes.
struct Claim {
  u32 offset;
  u16 bytes;
  bool writes;
};
using Claims = std::vector<Claim>;

// Asynchronous operations that are committed, and waited for, in groups.
struct Groups {
  Claims claims;          // Oldest first.
  std::vector<int> ends;  // Where each unfinished group's claims end.
  int committed = 0;

  void commit();
  // Completes all but the last `pending` groups.
  void finish(Block& block, int pending);
  // The same for the running thread, which first lets the others run if completion is late.
  void wait(int pending);
};

// A barrier for all of a set of threads. Those that have exited count as present.
struct Meeting {
  int expected = 0;
  int rounds = 0;
  bool votes = false, outcome = false;
  Waiters waiters;

  bool attend(const char* name, bool vote = false);  // Returns whether any thread voted true.
  void leave();

 private:
  void open();
};

struct Mbarrier {
  u32 offset;
  int arrivals, missing_arrivals;
  int cluster_round;  // How many sync_cluster calls came before its initialisation.
  int missing_bytes = 0;
  int phase = 0;
  bool is_seen = true;  // Whether a wait has returned since the last phase ended.
  Waiters waiters = {};
};

// An arrival, or a copy's bytes, on the way to an mbarrier.
struct Signal {
  Block* block;
  Mbarrier* barrier;
  int arrivals, bytes;
  Claims claims;
};

// The sums of unfinished wgmmas. The threads' own registers hold poison meanwhile.
struct Accumulator {
  u32* registers[kLanes];
  int columns;
  int last_group;
  std::vector<u32> sums;  // By column, then row.
};

struct Warp {
  Thread* lanes;
  u32 ready = 0, dawdling = 0;  // Masks of lanes.
  int registers;

  const char* call = nullptr;  // The warp call at which lanes are gathering.
  u32 gathered = 0;
  void* operands[kLanes];

  Groups wgmmas;
  std::list<Accumulator> accumulators;
  bool has_fenced = false;
  std::vector<u32*> unfenced;  // Accumulators handed back since the last wgmma_fence.
};

struct Thread {
  void* stack_pointer;
  Block* block;
  Warp* warp;
  int index;
  const char* waits_at = nullptr;
  const Mbarrier* barrier = nullptr;  // The one that it waits on, if any.
  bool exited = false;
  u16 proxy_fences = 0;
  Groups copies, stores;

  int lane() const { return index % kLanes; }
};

// What is known about four bytes of shared memory.
struct Word {
  enum State : u16 { kPlain, kIncoming, kBarrier } state;
  u16 readers;       // Unfinished asynchronous reads.
  u16 writer;        // One more than the index of the thread whose plain write came last, or 0.
  u16 proxy_fences;  // The writer's count at that time.
};

struct Block {
  Cluster* cluster;
  int index, rank;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  Meeting meeting, smaller_meeting, warpgroup_meetings[8];
  std::vector<u8> shared;
  std::vector<Word> words;
  std::list<Mbarrier> barriers;
  bool follows_earlier_kernels = false;
  int spare_registers = 0;  // For each lane of one warp.
  Waiters register_waiters;

  bool exited() const { return meeting.expected == 0; }
  // As on an H100: the first KiB is reserved, and the top byte names the block.
  u32 base() const { return rank << 24 | 1024; }
};

struct Cluster {
  int slot;  // Which set of stacks it runs on.
  std::vector<Block> blocks;
  Meeting meeting;
  int settled_rounds = 0;  // The meeting's rounds after which arrivals have been delivered.
};

struct Machine {
  Job job;
  u64 random_state;
  int started_blocks = 0;
  u64 progress = 0;  // Global stores and exits so far.
  std::list<Cluster> clusters;
  std::vector<Signal> signals;
  Waiters flag_waiters;
};

extern Machine* machine;
extern Thread* self;  // The running thread, or null in the scheduler.

// faults.cpp. A fault ends the launch, with a message that names the running thread.
[[noreturn]] void fault(const char* format, ...) __attribute__((format(printf, 1, 2)));
[[noreturn]] void report_deadlock();
const char* catch_faults(void (*work)(), double spin_limit_s);  // Returns the message, or null.

// fibers.cpp
void* new_fiber(int stack, void (*body)());
extern "C" void gencore_switch_fiber(void** save, void* resume);

// scheduler.cpp
u32 random_below(u32 limit);
bool completes_at_once();  // Whether the asynchronous operation being issued does.
void sleep_on(Waiters& waiters, const char* name);
void wake(Waiters& waiters);
void dawdle();  // Lets the other threads get as far as they can, if completion is late.
bool gather_warp(const char* name, void* operands);  // True in the last lane to arrive.

// Once all lanes have called, runs `work(operands of each lane)` once.
template <class Operands, class Work>
void warp_call(const char* name, Operands operands, Work work) {
  if (gather_warp(name, &operands)) work(reinterpret_cast<Operands* const*>(self->warp->operands));
}

// memory.cpp. `name` is the primitive's, for messages.
void check_global(const char* name, u64 address, int bytes, int alignment, bool writes);
u32 shared_offset(const char* name, u32 address, int bytes, int alignment);
const u8* read_shared(const char* name, u32 offset, int bytes);
u8* write_shared(const char* name, u32 offset, int bytes);
// Asynchronous accesses move their data at once, and hold the memory until it is released.
const u8* claim_to_read(const char* name, u32 offset, int bytes, Claims& claims);
u8* claim_to_write(const char* name, Block& block, u32 offset, int bytes, Claims& claims);
void release(Block& block, const Claim* claims, int count);

// Where a swizzle of 32, 64 or 128 bytes puts an offset. One of 16 leaves it.
inline u32 swizzled(u32 offset, int swizzle_bytes) { return offset ^ (offset >> 3 & (swizzle_bytes - 16)); }

// mbarrier.cpp
Block& block_of_rank(const char* name, int rank);
Mbarrier& find_barrier(const char* name, Block& block, u32 address);
void update_barrier(Mbarrier& barrier, int arrivals, int bytes);
void send(Signal&& signal);
void deliver(int signal);

}  // namespace gc::emulator
