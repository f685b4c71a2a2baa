// A warpgroup's sums. wgmma reads TF32 from shared memory only along K, so A, which lies across
// it, passes through registers.
struct Mma {
  using Atom = Wgmma<tf32, tf32, kWarpN, true, true>;
  static constexpr int kAtoms = kTileK / 8;
  static constexpr bool kLags = false;

  Pieces<TileA> a;
  Descriptor<TileB> b;
  WarpSums sums = {};

  GC_DEVICE Mma(int first_m, int first_n, int, int warp, int lane) : a(first_m + 16 * warp + lane / 4, lane % 4), b(shared_base(), first_n) {}

  GC_DEVICE void multiply(const Step& step) {
    u32 rows[kAtoms * kWarpStrips][4];
#pragma unroll
    for (int i = 0; i < kAtoms * kWarpStrips * 4; ++i) {
      const int atom = i / 4 / kWarpStrips, strip = i / 4 % kWarpStrips;
      pin_register(rows[i / 4][i % 4] = a.load<u32>(shared_base() + step.stage_bytes(), 64 * strip + i % 2 * 8, 8 * atom + i / 2 % 2 * 4));
    }
    wgmma_fence();
#pragma unroll
    for (int i = 0; i < kAtoms * kWarpStrips; ++i) Atom::issue(sums[i % kWarpStrips], rows[i], b.at(step.b_bytes(), 0, 0, i / kWarpStrips * 8), true);
    wgmma_commit();
    wgmma_wait<0>();
  }
  GC_DEVICE void finish() {
#pragma unroll
    for (int i = 0; i < kWarpStrips * kWarpFragments * 4; ++i) pin_register(sums[i / 4 / kWarpFragments][i / 4 % kWarpFragments][i % 4]);
  }
};
