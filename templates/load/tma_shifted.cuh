// Loads every eighth row of A, from the aligned address before its start.
struct LoaderA {
  static constexpr int landing_bytes = TileA::kBytes;
  int first, shift;
  Share share;

  static GC_DEVICE void prefetch(const Params& params) {
    for (const TensorMap& map : params.a_maps) prefetch_tensor_map(map);
  }

  GC_DEVICE LoaderA(const Params& params, const Work& work, int first, Share share)
      : first(first), shift(params.shifts[work.batch[1]]), share(share) {}

  GC_DEVICE void load(const Params& params, const Work& work, const Walk& walk, u32 stage, auto full) const {
    const int line = share.index * TileA::kShareLines;
#pragma unroll
    for (int panel = 0; panel < TileA::kPanels; ++panel) {
      tma_load<(TileA::kSharers > 1)>(stage + panel * TileA::kPanelBytes + line * TileA::kLineBytes, params.a_maps[work.batch[1]],
                                      {walk.k + shift + panel * TileA::kLineElements, first + line, 0, 0, 0}, full, share.blocks);
    }
  }

  // What lies before a row meets zeros of B, which would not cancel a NaN. So each warp clears it
  // in the rows that it reads.
  static GC_DEVICE void clear_leads(const Params& params, const Work& work, u32 stage, int first_row, int lane) {
#pragma unroll
    for (int i = 0; i < kWarpM / 16; ++i) {
      const u32 offset = TileA::offset_bytes(0, first_row + i / 4 * 64 + i % 4 * 4 + lane / 8, lane % 8);
      if (lane % 8 < params.shifts[work.batch[1]]) store_shared(stage + swizzle<TileA::kLineBytes>(offset), TileA::Element{});
    }
    fence_async_proxy();
    sync_warp();
  }
};
