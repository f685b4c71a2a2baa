// A lane's sums travel to another block in pieces of 16 bytes.
struct SumPieces {
  static constexpr int kWidth = 16 / sizeof(Accumulator), kCount = sizeof(Fragments) / 16;
  using Piece = Vector<Accumulator, kWidth>;

  static GC_DEVICE Accumulator& at(Fragments& sums, int i) { return sums[i / 4 / kFragments][i / 4 % kFragments][i % 4]; }
  static GC_DEVICE Piece get(Fragments& sums, int number) {
    Piece piece;
#pragma unroll
    for (int e = 0; e < kWidth; ++e) piece.at[e] = at(sums, number * kWidth + e);
    return piece;
  }
  static GC_DEVICE void add(Fragments& sums, int number, const Piece& piece) {
#pragma unroll
    for (int e = 0; e < kWidth; ++e) at(sums, number * kWidth + e) = at(sums, number * kWidth + e) + piece.at[e];
  }
};
