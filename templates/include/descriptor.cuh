// A wgmma operand in shared memory. Offsets are in 16-byte units, so they add to a descriptor.
template <class Tile>
struct Descriptor {
  static constexpr u64 kSwizzle = Tile::kLineBytes == 128 ? 1 : Tile::kLineBytes == 64 ? 2 : 3;
  static constexpr u32 kNextPanel = Tile::kIsKMajor ? 1 : Tile::kNextPanelBytes / 16;
  static constexpr u64 kNextEightLines = 8 * Tile::kLineBytes / 16;
  u32 low;

  GC_DEVICE Descriptor(u32 stages, int first)
      : low(((stages + Tile::kOffsetBytes + Tile::offset_bytes(0, first, 0)) & 0x3ffff) / 16 | kNextPanel << 16) {}

  GC_DEVICE u64 at(u32 stage_bytes, int plane, int first, int k) const {
    return kSwizzle << 62 | kNextEightLines << 32 | (low + stage_bytes / 16 + Tile::offset_bytes(plane, first, k) / 16);
  }
};
