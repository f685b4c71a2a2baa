// Two wgmmas in a row. The input is an image of shared memory, then the accumulators.
// settings: the atom, whether the first accumulates, then for A and for B: the start offset, the
// second instruction's step, the leading and stride offsets, and the swizzle's code.
constexpr int kImageBytes = 65536;

GC_DEVICE u64 descriptor(const int* fields, int instruction) {
  const u32 start = shared_base() + fields[0] + instruction * fields[1];
  return (start & 0x3ffff) >> 4 | u64(fields[2] >> 4) << 16 | u64(fields[3] >> 4) << 32 | u64(fields[4]) << 62;
}

template <class A, class B, int kN, bool kAIsKMajor, bool kBIsKMajor, class Accumulator>
GC_DEVICE void multiply(const Params& params) {
  struct Tile { Accumulator d[kN / 8][4]; };
  Tile tile = load_global<Tile>(params.in + kImageBytes + thread_index() * sizeof(Tile));
  const auto pin = [&] {
#pragma unroll
    for (int i = 0; i < kN / 2; ++i) pin_register(tile.d[i / 4][i % 4]);
  };
  pin();
  wgmma_fence();
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    Wgmma<A, B, kN, kAIsKMajor, kBIsKMajor>::issue(
        tile.d, descriptor(params.settings + 2, i), descriptor(params.settings + 7, i), i || params.settings[1]);
  }
  wgmma_commit();
  wgmma_wait<0>();
  pin();
  output(params, thread_index(), tile);
}

GC_DEVICE void probe(const Params& params) {
  for (int i = thread_index(); i < kImageBytes / 16; i += kThreads) {
    store_shared(shared_base() + 16 * i, input<Chunk>(params, i));
  }
  fence_async_proxy();
  sync_block();
  switch (params.settings[0]) {  // In the order of ATOMS in tensor_cores.py.
    case 0: return multiply<f16, f16, 256, true, true, f32>(params);
    case 1: return multiply<bf16, bf16, 40, true, true, f32>(params);
    case 2: return multiply<bf16, bf16, 128, false, false, f32>(params);
    case 3: return multiply<f16, f16, 48, true, false, f32>(params);
    case 4: return multiply<bf16, bf16, 8, false, true, f32>(params);
    case 5: return multiply<tf32, tf32, 32, true, true, f32>(params);
    case 6: return multiply<e4m3, e4m3, 32, true, true, f32>(params);
    case 7: return multiply<e5m2, e5m2, 32, true, true, f32>(params);
    case 8: return multiply<e4m3, e5m2, 32, true, true, f32>(params);
    case 9: return multiply<e5m2, e4m3, 32, true, true, f32>(params);
    case 10: return multiply<s8, s8, 32, true, true, s32>(params);
  }
}
