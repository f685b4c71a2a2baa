// For rows that start anywhere. The last two chunks stay staged, and eight lanes cut out of them
// the cache line of each row that is now complete. Only a strip's two ends are stored singly.
struct Outlet {
  static constexpr int kElementBytes = sizeof(Element);
  using Piece = Vector<u32, 4>;
  u32 staging;

  static GC_DEVICE void prepare(const Params&) {}
  GC_DEVICE u32 acquire(int chunk) const { return staging + chunk % 2 * kChunkBytes; }
  GC_DEVICE void finish() const {}

  // `byte` counts from the strip's first column.
  GC_DEVICE u32 address(u32 line, u32 byte) const {
    return acquire(byte / kLineBytes) + swizzle<kLineBytes>(line * kLineBytes + byte % kLineBytes);
  }

  GC_DEVICE void send(const Params& params, const Work& work, int row, int first_column, int chunk, u32 lane) const {
    const int end = smaller(params.columns - first_column, kFragments * 8) * kElementBytes;
    const int begin = chunk * kLineBytes, slot = lane % 8;
    const bool is_last = end <= begin + kLineBytes;
    sync_warp();
    if (end <= begin) return;
#pragma unroll 2
    for (u32 line = lane / 8; line < 16; line += 4) {
      const Index index = output_index(params, work, row + line, first_column);
      u8* const start = reinterpret_cast<u8*>(locate<true, kAdjacent>(params.out0, params.out0_strides, index));
      const int lead = u64(start) % kLineBytes, inside = row + line < params.rows ? end : 0;
      const auto send_piece = [&](int byte) {
        const Vector<Piece, 2> around = {load_shared<Piece>(address(line, byte & ~15)), load_shared<Piece>(address(line, (byte & ~15) + 16))};
        const Piece piece = bit_cast<Around<Piece>>(around).cut(byte & 15);
        if (byte >= 0 && byte + 16 <= inside) store_global(start + byte, piece);
      };
      const auto send_element = [&](int byte, bool is_left_over) {
        if (is_left_over && byte >= 0 && byte < inside) store_global(start + byte, load_shared<Element>(address(line, byte)));
      };
      const int head = -lead & 15, tail = (lead + end) & 15;  // The bytes outside whole pieces.
      send_piece(begin - lead + slot * 16);
      if (chunk == 0) send_element(slot * kElementBytes, slot * kElementBytes < head);
      if (is_last) {
        const int back = (slot + 1) * kElementBytes;
        send_piece(begin + kLineBytes - lead + slot * 16);
        send_element(end - back, back <= tail && end - back >= head);
      }
    }
  }
};
