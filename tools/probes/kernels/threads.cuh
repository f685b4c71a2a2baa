// Indices, votes, shuffles, roles and mbarriers. Each thread reports a row of 16 words.
GC_DEVICE void probe(const Params& params) {
  const int thread = thread_index(), index = block_index() * kThreads + thread;
  const u32 value = input<u32>(params, index), barrier = shared_base(), cell = barrier + 16;
  const u64 wide = shuffle(u64(value) << 32 | thread, value % 64);
  Vector<u32, 16> row = {{u32(block_count()), u32(rank_in_cluster()), barrier, u32(wide), u32(wide >> 32)}};
  row.at[5] = shuffle_xor(value, 5);
  row.at[6] = any_in_warp(value % 32 == 0);
  row.at[7] = any_in_block(index == 7);
  row.at[8] = elect_lane();
  let_next_kernel_start();
  prefetch_to_l2(params.in);

  // One arrival from each block of the cluster and one from each of this block's warps, twice.
  if (thread == 0) barrier_init(barrier, 2 + kThreads / 32);
  sync_cluster();
  barrier_wait(barrier, 1);
  sync_block();
  if (thread < 128) shrink_registers<40>(); else grow_registers<232>();
#pragma unroll
  for (int phase = 0; phase < 2; ++phase) {
    store_shared(cell + 4 * thread, value + phase);
    sync_warp();
    if (elect_lane()) barrier_arrive(barrier);
    if (thread < 2) barrier_arrive_at(barrier, thread);
    barrier_wait(barrier, phase);
    row.at[9 + phase] = load_shared<u32>(cell + 4 * (kThreads - 1 - thread));
    sync_cluster();
  }
  output(params, index, row);
}
