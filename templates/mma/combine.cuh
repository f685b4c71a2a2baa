// kWarpsK warps with consecutive numbers have each summed a part of every step for the same rows and columns.
// They add their sums through shared memory, in a fixed order, and each keeps a share to store.
GC_DEVICE void combine(const WarpSums& sums, int warp, int lane, int share_m, int share_n, Fragments& share) {
  const auto address = [&](int owner, int strip, int fragment, int e) {
    const int value = ((owner * kWarpStrips + strip) * kWarpFragments + fragment) * 4 + e;
    return shared_base() + kCombiningOffsetBytes + (value * 32 + lane) * u32(sizeof(Accumulator));
  };
#pragma unroll
  for (int i = 0; i < kWarpStrips * kWarpFragments * 4; ++i) {
    const int m = i / 4 / kWarpFragments, n = i / 4 % kWarpFragments;
    store_shared(address(warp, m, n, i % 4), sums[m][n][i % 4]);
  }
  sync_multipliers();
#pragma unroll
  for (int i = 0; i < kStrips * kFragments * 4; ++i) {
    const int m = i / 4 / kFragments, n = i / 4 % kFragments;
    Accumulator sum = {};
#pragma unroll
    for (int part = 0; part < kWarpsK; ++part) {
      sum = sum + load_shared<Accumulator>(address(warp - warp % kWarpsK + part, share_m / 16 + m, share_n / 8 + n, i % 4));
    }
    share[m][n][i % 4] = sum;
  }
  sync_multipliers();
}
