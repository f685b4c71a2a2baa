// The twin of templates/arch/cluster.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
void sync_some(int threads);
void set_registers(int count, bool grows);
}

int rank_in_cluster();
void sync_cluster();
bool any_in_warpgroup(bool vote);
template <int kThreads>
void sync_some() { emulator::sync_some(kThreads); }
bool elect_lane();
template <int kRegisters>
void shrink_registers() { emulator::set_registers(kRegisters, false); }
template <int kRegisters>
void grow_registers() { emulator::set_registers(kRegisters, true); }

void barrier_init(u32 barrier, int arrivals);
void barrier_arrive(u32 barrier);
void barrier_arrive_at(u32 barrier, int rank);
void store_at(u32 to, const u32 (&words)[4], u32 barrier, int rank);
void barrier_arrive_expecting(u32 barrier, int bytes);
void barrier_wait(u32 barrier, int parity);

}  // namespace gc
