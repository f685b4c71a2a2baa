// The cluster has one tile, and each block sums a part of its steps. Each warp's rows have an owner
// among the blocks. The others send their sums to its stages, and it adds them in a fixed order.
// `drained` opens when no block reads its stages any more, and gathered[w] when warp w's sums are in.
struct Exchange {
  static constexpr int kWarpBytes = SumPieces::kCount * 512;

  static GC_DEVICE u32 drained() { return shared_base() + kExchangeBarriersOffsetBytes; }
  static GC_DEVICE u32 gathered(u32 warp) { return drained() + 8 + 8 * warp; }
  static GC_DEVICE void init_barriers() {
    barrier_init(drained(), kClusterK * kTileWarps);
    for (int warp = 0; warp < kTileWarps; ++warp) barrier_init(gathered(warp), 1);
  }

  static GC_DEVICE Work part_of(Work work) {
    const u32 steps = work.steps, rank = rank_in_cluster(), before = rank * steps / kClusterK;
    work.first_step += before;
    work.steps = (rank + 1) * steps / kClusterK - before;
    return work;
  }

  static GC_DEVICE u32 owner(u32 warp) { return warp * kClusterK / kTileWarps; }
  static GC_DEVICE bool hands_over(const Params&, const Work&, u32 warp) { return owner(warp) != rank_in_cluster(); }

  // Where the owner has the lane's first piece from one of the other blocks.
  static GC_DEVICE u32 place(u32 warp, u32 sender, int lane) {
    const u32 first_owned = (owner(warp) * kTileWarps + kClusterK - 1) / kClusterK;
    return shared_base() + ((warp - first_owned) * (kClusterK - 1) + sender) * kWarpBytes + lane * 16;
  }

  // The wait also keeps this block alive until the others' arrivals have reached it.
  static GC_DEVICE void drain(int lane) {
    sync_warp();
    if (lane < kClusterK) barrier_arrive_at(drained(), lane);
    barrier_wait(drained(), 0);
  }

  static GC_DEVICE void hand_over(const Params&, u32 warp, int lane, Fragments& sums) {
    const u32 rank = rank_in_cluster(), first = place(warp, rank - (rank > owner(warp)), lane);
    drain(lane);
#pragma unroll
    for (int i = 0; i < SumPieces::kCount; ++i) {
      store_at(first + i * 512, bit_cast<Vector<u32, 4>>(SumPieces::get(sums, i)).at, gathered(warp), owner(warp));
    }
  }

  static GC_DEVICE void collect(const Params&, const Work&, u32 warp, int lane, Fragments& sums) {
    if (lane == 0) barrier_arrive_expecting(gathered(warp), (kClusterK - 1) * kWarpBytes);
    drain(lane);
    barrier_wait(gathered(warp), 0);
#pragma unroll
    for (int sender = 0; sender < kClusterK - 1; ++sender) {
#pragma unroll
      for (int i = 0; i < SumPieces::kCount; ++i) SumPieces::add(sums, i, load_shared<SumPieces::Piece>(place(warp, sender, lane) + i * 512));
    }
  }
};
