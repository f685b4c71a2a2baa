// A warp's sums on the float64 tensor cores.
struct Mma {
  using Piece = Pieces<TileA>::Piece;
  static constexpr int kAtoms = kWarpK / (4 * Pieces<TileA>::kWidth);
  static constexpr bool kLags = false;

  Pieces<TileA> a;
  Pieces<TileB> b;
  WarpSums sums = {};

  GC_DEVICE Mma(int first_m, int first_n, int, int warp, int lane)
      : a(first_m + 16 * warp + lane / 4, piece_of(lane) * a.kWidth), b(first_n + lane / 4, piece_of(lane) * b.kWidth) {
    pin_register(a.own);
    pin_register(b.own);
  }

  GC_DEVICE void multiply(const Step& step) {
    const u32 stage = shared_base() + step.stage_bytes();
#pragma unroll
    for (int atom = 0; atom < kAtoms; ++atom) {
      const int piece = atom / 2 * 8 + atom % 2;
      Piece rows[kWarpStrips][2];
#pragma unroll
      for (int i = 0; i < 2 * kWarpStrips; ++i) rows[i / 2][i % 2] = a.read(stage, i / 2 * 64 + i % 2 * 8, piece);
#pragma unroll
      for (int j = 0; j < kWarpFragments; ++j) {
        const Piece column = b.read(stage, 8 * j, piece);
#pragma unroll
        for (int i = 0; i < kWarpStrips; ++i) add_products(sums[i][j], rows[i][0], rows[i][1], column, step.conjugated);
      }
    }
    // The stage is released next, and a read may still be queued behind other warps' stores.
    fence_async_proxy();
    sync_warp();
  }
  GC_DEVICE void finish() {}
};
