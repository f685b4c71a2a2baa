// A wgmma operand in shared memory. Offsets are in 16-byte units, so they add to a descriptor.
template <class Tile>
struct Descriptor {
  static constexpr u64 kSwizzle = Tile::kLineBytes == 128 ? 1 : Tile::kLineBytes == 64 ? 2 : 3;
  static constexpr u32 kNextPanel = Tile::kIsKMajor ? 1 : Tile::kNextPanelBytes / 16;
  static constexpr u64 kNextEightLines = 8 * Tile::kLineBytes / 16;
  u32 low;

  // `first` and `k` count elements from the tile's corner.
  static GC_DEVICE constexpr u32 offset_bytes(int plane, int first, int k) {
    const int along = Tile::kIsKMajor ? k : first, line = Tile::kIsKMajor ? first : k;
    return plane * Tile::kPlaneBytes + along / Tile::kPanelElements * Tile::kPanelBytes +
           line * Tile::kLineBytes + along % Tile::kPanelElements * sizeof(typename Tile::Element);
  }
  GC_DEVICE Descriptor(u32 stages, int first)
      : low(((stages + Tile::kOffsetBytes + offset_bytes(0, first, 0)) & 0x3ffff) / 16 | kNextPanel << 16) {}

  GC_DEVICE u64 at(u32 stage_bytes, int plane, int first, int k) const {
    return kSwizzle << 62 | kNextEightLines << 32 | (low + stage_bytes / 16 + offset_bytes(plane, first, k) / 16);
  }
};
