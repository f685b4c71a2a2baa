// Loads a plain square's tile of B or, for strips, two halves of one, which have the shape of A's tile.
struct Halves {
  LoaderB whole;
  LoaderA top, bottom;
  bool is_lone;
  int landing_bytes = is_lone ? top.landing_bytes + bottom.landing_bytes : whole.landing_bytes;

  GC_DEVICE Halves(const Params& params, const Item& item, int first, Share share)
      : whole(params, item, first, share), top(params, item, item.row, {}), bottom(params, item, item.column, {}), is_lone(item.is_lone) {}

  GC_DEVICE void load(const Params& params, const Work& work, const Walk& walk, u32 stage, auto full) const {
    if (!is_lone) return whole.load(params, work, walk, stage, full);
    top.load(params, work, walk, stage + TileB::kOffsetBytes, full);
    bottom.load(params, work, walk, stage + TileB::kOffsetBytes + TileA::kBytes, full);
  }
};
