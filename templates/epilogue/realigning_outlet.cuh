// For rows that start anywhere. A span of kBuffers chunks is staged, and eight lanes cut each of its
// rows into aligned pieces, a cache line at a time. Only a row's two ends are stored singly.
struct Outlet {
  static constexpr int kElementBytes = sizeof(Element), kSpanBytes = kBuffers * kLineBytes;
  using Piece = Vector<u32, 4>;
  u32 staging;

  static GC_DEVICE void prepare(const Params&) {}
  GC_DEVICE u32 acquire(int chunk) const {
    sync_warp();
    return staging + chunk % kBuffers * kLineBytes;
  }
  GC_DEVICE void finish() const {}

  GC_DEVICE void send(const Params& params, const Work& work, int row, int first_column, int chunk, u32 lane) const {
    if ((chunk + 1) % kBuffers) return;
    const int column = first_column + chunk / kBuffers * (kSpanBytes / kElementBytes), slot = lane % 8;
    const int end = smaller(params.columns - column, kSpanBytes / kElementBytes) * kElementBytes;
    sync_warp();
#pragma unroll
    for (u32 line = lane / 8; line < 16; line += 4) {
      const Index index = output_index(params, work, row + line, column);
      u8* const start = reinterpret_cast<u8*>(locate<true, kAdjacent>(params.out0, params.out0_strides, index));
      const int lead = u64(start) % kLineBytes, inside = row + line < params.rows && index.exists ? end : 0;
      const int head = -lead & 15, tail = (lead + end) & 15;  // The bytes outside whole pieces.
      const u32 staged = staging + staged_offset(line, 0);
#pragma unroll
      for (int i = 0; i < kBuffers; ++i) {
        // The lanes that would start before the row take its last pieces instead.
        int byte = i * kLineBytes + slot * 16 - lead;
        if (i == 0 && byte < 0) byte += kSpanBytes;
        const Piece piece = load_shared<Around<Piece>>(staged + byte - head).cut(head);
        store_global_if(byte + 16 <= inside, start + byte, piece);
      }
      const auto send_element = [&](int byte, bool is_left_over) {
        store_global_if(is_left_over & (byte < inside), start + byte, load_shared<Element>(staged + larger(byte, 0)));
      };
      const int front = slot * kElementBytes, back = front + kElementBytes;
      send_element(front, front < head);
      send_element(end - back, back <= tail && end - back >= head);
    }
  }
};
