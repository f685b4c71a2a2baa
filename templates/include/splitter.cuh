// Splits float32 numbers into three bfloat16 planes whose sum is the number, to the last bit.
struct Splitter {
  u32 largest = 0;  // Two first parts, with any signs.
  u32 last_parts = 0;

  // Two numbers become a word of each plane.
  GC_DEVICE void split(f32 x, f32 y, u32 (&words)[3]) {
#pragma unroll
    for (int plane = 0; plane < 2; ++plane) {
      words[plane] = bit_cast<u32>(round_pair<bf16>(x, y));
      x -= bit_cast<f32>(words[plane] << 16);
      y -= bit_cast<f32>(words[plane] & 0xffff0000);
    }
    words[2] = upper_halves(bit_cast<u32>(x), bit_cast<u32>(y));
    largest = larger_magnitudes(largest, words[0]);
    last_parts |= bit_cast<u32>(x) | bit_cast<u32>(y);
  }

  // About the largest magnitude so far. Infinity if a last part had more bits than its plane holds, as
  // happens for an infinity, a NaN and some numbers under 2^-110.
  GC_DEVICE f32 size() const {
    return last_parts & 0xffff ? infinity() : bit_cast<f32>(larger_magnitudes(largest, largest << 16) & 0x7fff0000);
  }
};
