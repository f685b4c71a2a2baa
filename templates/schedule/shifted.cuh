// Steps along B's K, from as far before its start as the tile's rows of A are loaded before theirs.
struct Walk {
  static constexpr int segment = 0;
  int k, matrix[2] = {};

  GC_DEVICE Walk(const Params& params, const Work& work) : k(work.first_step * kTileK - params.shifts[work.batch[1]]) {}
  GC_DEVICE void advance(const Params&) { k += kTileK; }
};
