// A lane's sums travel to another block in pieces of 16 bytes.
struct SumPieces {
  static constexpr int kWidth = 16 / sizeof(Accumulator), kCount = sizeof(Fragments) / 16;
  using Piece = Vector<Accumulator, kWidth>;

  template <int kLength>
  static GC_DEVICE Accumulator& at(Accumulator (*strips)[kLength][4], int i) { return strips[i / 4 / kLength][i / 4 % kLength][i % 4]; }

  template <class Sums>
  static GC_DEVICE Piece get(Sums& sums, int number) {
    Piece piece;
#pragma unroll
    for (int e = 0; e < kWidth; ++e) piece.at[e] = at(sums, number * kWidth + e);
    return piece;
  }
  template <class Sums>
  static GC_DEVICE void add(Sums& sums, int number, const Piece& piece) {
#pragma unroll
    for (int e = 0; e < kWidth; ++e) at(sums, number * kWidth + e) = at(sums, number * kWidth + e) + piece.at[e];
  }
};
