// Stream-K: the last tiles are laid end to end, and each cluster takes a run of their steps.
// The cluster with a tile's last step collects the sums of those before it. A run is worked from
// its end, so sums are handed over first and collected last, and only from clusters that started
// earlier: the blocks need not all be resident at once.
struct Exchange {
  using Piece = SumPieces::Piece;
  static constexpr int kClusterSlots = kClusterBlocks * kTileWarps;

  // All of `item`, if that is not streamed. Otherwise the run's part of its last tile, which it takes off.
  static GC_DEVICE Item next_work(const Params& params, int item, int begin, int& end) {
    int tile = larger(end - 1, 0);
    const int last_step = params.tile_steps.take_remainder(tile);
    const bool is_whole = item < params.whole_items;
    Item work = take(params, is_whole ? item : params.whole_items + tile);
    if (is_whole) return work;
    work.steps = smaller(last_step + 1, end - begin);
    work.first_step = last_step + 1 - work.steps;
    end -= work.steps;
    return work;
  }

  static GC_DEVICE bool hands_over(const Params& params, const Work& work, u32) {
    return work.first_step + work.steps < params.tile_steps.value;
  }

  // Workspace is never cleared, so a raised flag is a number that nothing else would leave there.
  static GC_DEVICE s64 raised(const s64* flag) { return s64(flag) ^ 0x7ff5c3a96e1d48b7; }

  // Each warp has a slot: a flag, and room for kSlotPieces from each lane.
  static GC_DEVICE u32 slot_of(u32 warp) { return block_index() * kTileWarps + warp % kTileWarps; }
  static GC_DEVICE Piece* piece(const Params& params, u32 slot, int lane, int number) {
    return reinterpret_cast<Piece*>(params.stream_sums) + slot * (kSlotPieces * 32) + lane + number * 32;
  }

  // Calls `visit` with the slot of each warp that hands its sums to this one. The first is done soonest.
  template <class Visit>
  static GC_DEVICE void for_each_sender(const Params& params, const Work& work, u32 warp, Visit visit) {
    const int cluster = u32(block_index()) / kClusterBlocks;
    int senders = 0;
#pragma unroll 1
    while (params.run_starts[cluster] - params.run_starts[cluster - senders] < work.first_step) ++senders;
#pragma unroll 1
    for (u32 slot = slot_of(warp) - senders * kClusterSlots; slot != slot_of(warp); slot += kClusterSlots) visit(slot);
  }

  // The first `count` pieces are in use.
  static GC_DEVICE void hand_over(const Params& params, u32 warp, int lane, Fragments& sums, int count = SumPieces::kCount) {
    const u32 slot = slot_of(warp);
#pragma unroll
    for (int i = 0; i < SumPieces::kCount; ++i) {
      if (i < count) store_global(piece(params, slot, lane, i), SumPieces::get(sums, i));
    }
    sync_warp();
    if (lane == 0) raise_flag(params.stream_flags + slot, raised(params.stream_flags + slot));
  }

  static GC_DEVICE void collect(const Params& params, const Work& work, u32 warp, int lane, Fragments& sums, int count = SumPieces::kCount) {
    for_each_sender(params, work, warp, [&](u32 slot) {
      wait_for_flag(params.stream_flags + slot, raised(params.stream_flags + slot));
#pragma unroll
      for (int i = 0; i < SumPieces::kCount; ++i) SumPieces::add(sums, i, i < count ? load_global<Piece>(piece(params, slot, lane, i)) : Piece{});
      sync_warp();
      if (lane == 0) store_global(params.stream_flags + slot, s64(0));
    });
  }
};
