// The aligned vectors around a T that starts at any byte.
template <class T>
struct alignas(16) Around {
  static constexpr int kWords = sizeof(T) / 4;
  u32 at[kWords + 4];

  // The T that starts `shift` bytes in, for a shift under 16.
  GC_DEVICE T cut(u32 shift) {
#pragma unroll
    for (int i = 0; i < kWords + 2; ++i) at[i] = shift & 8 ? at[i + 2] : at[i];
#pragma unroll
    for (int i = 0; i < kWords + 1; ++i) at[i] = shift & 4 ? at[i + 1] : at[i];
    Vector<u32, kWords> words;
#pragma unroll
    for (int i = 0; i < kWords; ++i) words.at[i] = (u64(at[i + 1]) << 32 | at[i]) >> shift % 4 * 8;
    return bit_cast<T>(words);
  }
};
