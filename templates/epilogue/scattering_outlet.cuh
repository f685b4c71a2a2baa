// For an index space of many axes, which TMA cannot follow. The lanes store the staged chunk in
// pieces of kPiece columns, each wherever the output map puts it.
struct Outlet {
  u32 staging;

  static GC_DEVICE void prepare(const Params&) {}
  GC_DEVICE u32 acquire(int) const {
    sync_warp();
    return staging;
  }
  GC_DEVICE void finish() const {}

  GC_DEVICE void send(const Params& params, const Work& work, int first_row, int first_column, int chunk, u32 lane) const {
    using Piece = Vector<Element, kPiece>;
    constexpr int kLinePieces = kLineBytes / sizeof(Piece), kPieces = kChunkBytes / sizeof(Piece);
    sync_warp();
#pragma unroll 4
    for (int first = 0; first < kPieces; first += 32) {
      const u32 line = kRunsDown ? lane % 16 : (first + lane) / kLinePieces;
      const u32 slot = kRunsDown ? (first + lane) / 16 : (first + lane) % kLinePieces;
      const int row = first_row + line, column = first_column + chunk * kChunkColumns + slot * kPiece;
      const Piece piece = load_shared<Piece>(staging + staged_offset(line % 16, slot * sizeof(Piece)));
      // The last axis comes last, so that a row's chunks share the rest of its address.
      Index index = output_index(params, work, row, column);
      const int along = index.at[kRank - 1];
      index.at[kRank - 1] = 0;
      Element* to = locate<true, kAdjacent>(params.out0, params.out0_strides, index) + along * (kRunsDown ? params.out0_strides[kRank - 1] : 1);
      // A branch pays only around whole vectors, where it spares the work for holes.
      const bool is_wanted = index.exists & (line < 16) & (row < params.rows) & (column < params.columns);
      if constexpr (sizeof(Piece) < 16) store_global_if(is_wanted, to, piece);
      else if (is_wanted) store_global(to, piece);
    }
  }
};
