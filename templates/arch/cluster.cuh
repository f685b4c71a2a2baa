// Clusters, mbarriers and warp roles (sm_90a).
GC_DEVICE int rank_in_cluster() {
  int rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}
// Every thread of the cluster takes part. Barriers initialised before it can be used after it.
GC_DEVICE void sync_cluster() {
  asm volatile("fence.mbarrier_init.release.cluster;\n"
               "barrier.cluster.arrive.relaxed;\n"
               "barrier.cluster.wait;" ::: "memory");
}
// A barrier for kThreads of the block, in whole warps, and always the same ones.
template <int kThreads>
GC_DEVICE void sync_some() { asm volatile("bar.sync 1, %0;" ::"n"(kThreads) : "memory"); }
// A barrier for the 128 threads of a warpgroup, and their vote.
GC_DEVICE bool any_in_warpgroup(bool vote) {
  u32 any;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, %2, 128, p; selp.u32 %0, 1, 0, p; }"
               : "=r"(any) : "r"(u32(vote)), "r"(2 + threadIdx.x / 128) : "memory");
  return any;
}
// True in one lane of a converged warp, and always the same one.
GC_DEVICE bool elect_lane() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}
template <int kRegisters>
GC_DEVICE void shrink_registers() { asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters)); }
template <int kRegisters>
GC_DEVICE void grow_registers() { asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters)); }

GC_DEVICE void barrier_init(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}
GC_DEVICE void barrier_arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
// Arrives at the barrier with this address in block `rank` of the cluster.
GC_DEVICE void barrier_arrive_at(u32 barrier, int rank) {
  asm volatile("{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
               "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier), "r"(rank) : "memory");
}
// Stores 16 bytes in block `rank` of the cluster, and counts them as delivered at its `barrier`.
GC_DEVICE void store_at(u32 to, const u32 (&words)[4], u32 barrier, int rank) {
  asm volatile("{ .reg .b32 to, barrier; mapa.shared::cluster.u32 to, %0, %2; mapa.shared::cluster.u32 barrier, %1, %2;\n"
               "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [to], {%3, %4, %5, %6}, [barrier]; }"
               ::"r"(to), "r"(barrier), "r"(rank), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]) : "memory");
}
// Arrives, and holds the phase open until copies have delivered `bytes` more.
GC_DEVICE void barrier_arrive_expecting(u32 barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}
// Returns once the phase with this parity is over. On a new barrier, parity 1 is.
GC_DEVICE void barrier_wait(u32 barrier, int parity) {
  asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
               "@!p bra again; }" ::"r"(barrier), "r"(parity) : "memory");
}
