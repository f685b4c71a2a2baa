// One copy of a box. Shared memory starts as the input's first bytes; after a load, every block
// reports all of it. settings: the kind, the coordinates, the taps, the offset in shared memory,
// the box's bytes, and the blocks of a multicast, which block 1 issues.
enum Kind { kTiled, kIm2col1d, kIm2col2d, kIm2col3d, kStore };
constexpr int kImageBytes = 16384;

template <bool kMulticast>
GC_DEVICE void load(const Params& params, const int (&at)[5], u32 box, u32 barrier) {
  const int* s = params.settings;
  const u16 w = s[6], h = s[7], d = s[8], blocks = s[11];
  const TensorMap& map = params.map;
  switch (s[0]) {
    case kTiled: return tma_load<kMulticast>(box, map, at, barrier, blocks);
    case kIm2col1d: return tma_load_im2col<kMulticast>(box, map, {at[0], at[1], at[2]}, {w}, barrier, blocks);
    case kIm2col2d: return tma_load_im2col<kMulticast>(box, map, {at[0], at[1], at[2], at[3]}, {w, h}, barrier, blocks);
    case kIm2col3d: return tma_load_im2col<kMulticast>(box, map, at, {w, h, d}, barrier, blocks);
  }
}

GC_DEVICE void probe(const Params& params) {
  const int* s = params.settings;
  const int at[5] = {s[1], s[2], s[3], s[4], s[5]}, blocks = s[11], rank = rank_in_cluster();
  const u32 image = shared_base(), box = image + s[9], barrier = image + kImageBytes;
  for (int i = thread_index(); i < kImageBytes / 16; i += kThreads) store_shared(image + 16 * i, input<Chunk>(params, i));
  if (thread_index() == 0) barrier_init(barrier, 1);
  fence_async_proxy();
  sync_cluster();
  if (s[0] == kStore) {
    if (rank != 0 || thread_index() != 0) return;
    tma_store(params.map, at, box);
    tma_store_commit();
    tma_store_wait<0>();
    return;
  }
  if (thread_index() == 0) {
    prefetch_tensor_map(params.map);
    barrier_arrive_expecting(barrier, !blocks || blocks >> rank & 1 ? s[10] : 0);
    if (!blocks) load<false>(params, at, box, barrier);
    else if (rank == 1) load<true>(params, at, box, barrier);
  }
  barrier_wait(barrier, 0);
  for (int i = thread_index(); i < kImageBytes / 16; i += kThreads) {
    output(params, rank * kImageBytes / 16 + i, load_shared<Chunk>(image + 16 * i));
  }
  sync_cluster();
}
