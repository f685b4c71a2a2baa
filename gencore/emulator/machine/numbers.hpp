// Number formats, and the tensor cores' arithmetic.
#pragma once

#include "../host.hpp"

namespace gc::emulator {

struct Encoding {
  int bytes;
  int exponent_bits, fraction_bits;
  int ignored_bits;   // Below the fraction.
  bool has_infinity;  // Otherwise only the largest magnitude is special, and is NaN.

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  u32 sign() const { return 1u << (exponent_bits + fraction_bits); }
  u32 first_special() const { return has_infinity ? sign() - (1u << fraction_bits) : sign() - 1; }
};

constexpr Encoding encoding_of(Format format) {
  switch (format) {
    case Format::kF16: return {2, 5, 10, 0, true};
    case Format::kBf16: return {2, 8, 7, 0, true};
    case Format::kTf32: return {4, 8, 10, 13, true};
    case Format::kF32: return {4, 8, 23, 0, true};
    case Format::kE4m3: return {1, 4, 3, 0, false};
    case Format::kE5m2: return {1, 5, 2, 0, true};
    default: return {1, 0, 0, 0, false};
  }
}

// Each number is significand * 2^exponent. Only Inf and NaN have significands that are not finite.
void decode(Format format, const u32* bits, int count, f32* significands, int* exponents);

constexpr int kRows = 16, kMaxColumns = 256, kDepthBytes = 32;

// d[column][row] += a[k][row] * b[k][column] for one warp, on elements that each fill a word.
void multiply(Format a_format, Format b_format, int columns, const u32* a, const u32* b, u32* d);

// Where register i of a lane's 16x8 fragments lies in such a d.
inline int accumulator_index(int lane, int i) {
  return (i / 4 * 8 + lane % 4 * 2 + i % 2) * kRows + lane / 4 + i / 2 % 2 * 8;
}

// The bits of the i-th element of a packed array.
inline u32 element_at(const void* elements, int bytes, int i) {
  if (bytes == 1) return static_cast<const u8*>(elements)[i];
  return bytes == 2 ? static_cast<const u16*>(elements)[i] : static_cast<const u32*>(elements)[i];
}

// Puts a lane's registers of 16 rows of A, or 8 columns of B, into tile[k][row]. Lane l holds word
// l % 4 of K in row l / 4. Its registers step 8 rows down if they can, and then 16 bytes along K.
inline void read_fragment(Format format, int lane, const u32* registers, int rows, u32* tile) {
  const int bytes = encoding_of(format).bytes, per_word = 4 / bytes, downs = rows / 8;
  for (int word = 0; word < 2 * downs; ++word) {
    for (int i = 0; i < per_word; ++i) {
      const int k = (word / downs * 4 + lane % 4) * per_word + i;
      tile[k * rows + word % downs * 8 + lane / 4] = element_at(registers + word, bytes, i);
    }
  }
}

}  // namespace gc::emulator
