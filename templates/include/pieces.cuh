// Which of a line's eight pieces lane l of a quad takes for the first of two instructions. For the
// second it takes the neighbour. In this order a warp's reads share no banks, in either layout.
GC_DEVICE constexpr int piece_of(u32 lane) { return 0x6530 >> lane % 4 * 4 & 7; }

// Reads a tile of 128-byte swizzled lines into registers, in pieces of 16 bytes along K.
template <class Tile>
struct Pieces {
  using Element = typename Tile::Element;
  static constexpr int kWidth = 16 / sizeof(Element);
  using Piece = Vector<Element, kWidth>;
  u32 own;

  // A lane's own place: a row of A or column of B, and a term of the sum.
  GC_DEVICE Pieces(u32 first, u32 k) : own(Tile::kOffsetBytes + swizzle<128>(Tile::offset_bytes(0, first, k))) {}

  // Within a swizzle pattern the distance from the lane's place is XORed on, so that few addresses serve all reads.
  template <class T>
  GC_DEVICE T load(u32 stage, u32 first, u32 k) const {
    const u32 distance = swizzle<128>(Tile::offset_bytes(0, first, k));
    return load_shared<T>(((stage + own) ^ distance % 1024) + distance / 1024 * 1024);
  }

  GC_DEVICE Piece read(u32 stage, u32 first, u32 piece) const {
    Piece values;
    if constexpr (Tile::kIsKMajor) {
      values = load<Piece>(stage, first, piece * kWidth);
    } else {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) values.at[i] = load<Element>(stage, first, piece * kWidth + i);
    }
    return values;
  }

  // The lane's own piece of two adjacent rows or columns.
  GC_DEVICE Vector<Piece, 2> read_pair(u32 stage, u32 first) const {
    Vector<Piece, 2> values;
    if constexpr (Tile::kIsKMajor) {
      values = {read(stage, first, 0), read(stage, first + 1, 0)};
    } else {
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        const auto pair = load<Vector<Element, 2>>(stage, first, i);
        values.at[0].at[i] = pair.at[0];
        values.at[1].at[i] = pair.at[1];
      }
    }
    return values;
  }
};
