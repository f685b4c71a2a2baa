// Loads the block's half of a tile for both blocks or, if they need different tiles, all of its own.
template <class Loader>
struct Paired {
  Loader half, other_half;
  bool is_lone;
  int landing_bytes = half.landing_bytes;

  GC_DEVICE Paired(const Params& params, const Item& item, int first, Share share)
      : half(params, item, first, share), other_half(params, item, first, {share.index ^ 1}), is_lone(item.is_lone) {}

  GC_DEVICE void load(const Params& params, const Work& work, const Walk& walk, u32 stage, auto full) const {
    if (!is_lone) return half.load(params, work, walk, stage, full);
    half.template load<false>(params, work, walk, stage, full);
    other_half.template load<false>(params, work, walk, stage, full);
  }
};
