// The copy engine stores each staged chunk while the warp goes on.
struct Outlet {
  u32 staging;
  int buffer = 0;

  static GC_DEVICE void prepare(const Params& params) { prefetch_tensor_map(params.out0_map); }

  // Where the warp may stage a strip's next chunk, once it has synchronised.
  GC_DEVICE u32 acquire(int) {
    tma_store_wait<kBuffers - 1>();
    return staging + buffer * kChunkBytes;
  }
  GC_DEVICE void send(const Params& params, const Work& work, int row, int first_column, int chunk, int) {
    fence_async_proxy();
    sync_warp();
    if (elect_lane()) {
      const int column = first_column + chunk * kChunkFragments * 8;
      tma_store(params.out0_map, {column, row, work.batch[1], work.batch[0], work.slice}, staging + buffer * kChunkBytes, params.out0_policy);
      tma_store_commit();
    }
    buffer = buffer + 1 == kBuffers ? 0 : buffer + 1;
  }
  // Shared memory must outlive the stores that read it.
  GC_DEVICE void finish() const { tma_store_wait<0>(); }
};
