// An H100's tensor core does not round as IEEE 754 does. It aligns one instruction's exact
// products and the accumulator to the largest exponent among them, truncates each, adds them as
// integers and truncates the sum. The loops are written so that compilers vectorise them.
#include "numbers.hpp"

#include "../arch/memory.hpp"

namespace gc::emulator {
namespace {

constexpr int kExponentOfZero = -400;  // So low that a zero never sets the alignment.

inline int larger(int x, int y) { return x < y ? y : x; }
inline f32 power_of_two(int exponent) { return bit_cast<f32>(larger(exponent + 127, 0) << 23); }

void multiply_integers(int columns, const u32* a, const u32* b, u32* __restrict d) {
  for (int column = 0; column < columns; ++column, d += kRows) {
    for (int k = 0; k < kDepthBytes; ++k) {
      const int factor = s8(b[k * columns + column]);
      const int* a_rows = reinterpret_cast<const int*>(a) + k * kRows;
#pragma GCC unroll 1
      for (int row = 0; row < kRows; ++row) d[row] += (a_rows[row] << 24 >> 24) * factor;
    }
  }
}

template <int kCount>
struct Decoded {
  alignas(64) f32 significands[kCount];
  int exponents[kCount];
  Decoded(Format format, const u32* bits, int count) { decode(format, bits, count, significands, exponents); }
};

// sum * 2^exponent, with its fraction cut to `kept_bits`.
inline u32 truncate(f64 sum, int exponent, int kept_bits) {
  const f64 exact = sum * bit_cast<f64>(u64(exponent + 1023) << 52);
  const f64 cut = bit_cast<f64>(bit_cast<u64>(exact) & ~0ull << (52 - kept_bits));
  const f32 rounded = f32(cut);  // Exact, unless it is subnormal or overflows.
  return bit_cast<u32>(rounded) - ((fabs(f64(rounded)) > fabs(cut)) & (fabs(rounded) < 1));
}

template <int kDepth, int kAlignedBits, int kResultBits>
void multiply_floats(Format a_format, Format b_format, int columns, const u32* a_bits, const u32* b_bits,
                     u32* __restrict d) {
  const Decoded<kDepth * kRows> a(a_format, a_bits, kDepth * kRows);
  const Decoded<kDepth * kMaxColumns> b(b_format, b_bits, kDepth * columns);
  const Decoded<kMaxColumns * kRows> c(Format::kF32, d, columns * kRows);
  for (long column = 0; column < columns; ++column) {
    const f32* b_significands = b.significands + column;
    const int* b_exponents = b.exponents + column;
#pragma GCC unroll 1
    for (long row = 0; row < kRows; ++row) {
      const long at = column * kRows + row;
      int exponents[kDepth], largest = c.exponents[at];
#pragma GCC unroll 32
      for (long k = 0; k < kDepth; ++k) {
        exponents[k] = a.exponents[k * kRows + row] + b_exponents[k * columns];
        largest = larger(largest, exponents[k]);
      }
      const int unit = largest - kAlignedBits;  // The exponent of the last bit that is kept.
      f32 special = c.significands[at];         // Not finite if any term is not.
      int sums[2] = {int(special * power_of_two(c.exponents[at] - unit)), 0};  // One could overflow.
#pragma GCC unroll 32
      for (long k = 0; k < kDepth; ++k) {
        const f32 product = a.significands[k * kRows + row] * b_significands[k * columns];
        special += product;
        sums[k % 2] += int(product * power_of_two(exponents[k] - unit));
      }
      const u32 finite = truncate(f64(sums[0]) + sums[1], unit, kResultBits);
      const u32 other = special != special ? 0x7fffffff : bit_cast<u32>(special);
      d[at] = special - special == 0 ? finite : other;
    }
  }
}

}  // namespace

void decode(Format format, const u32* bits, int count, f32* __restrict significands,
            int* __restrict exponents) {
  const Encoding encoding = encoding_of(format);
  const int special = encoding.first_special(), bias = encoding.bias();
  const u32 sign = encoding.sign(), unit = bit_cast<u32>(power_of_two(-encoding.fraction_bits));
  const int infinity = encoding.has_infinity ? special : -1;
  for (int i = 0; i < count; ++i) {
    const u32 value = bits[i] >> encoding.ignored_bits;
    const int magnitude = value & (sign - 1);
    const int field = larger(magnitude >> encoding.fraction_bits, 1);
    const u32 scale = magnitude < special ? unit : magnitude == infinity ? 0x7f800000 : 0x7fc00000;
    const int whole = magnitude - ((field - 1) << encoding.fraction_bits);
    significands[i] = f32(whole) * bit_cast<f32>(scale | (value & sign ? 1u << 31 : 0));
    exponents[i] = magnitude ? field - bias : kExponentOfZero;
  }
}

void multiply(Format a_format, Format b_format, int columns, const u32* a, const u32* b, u32* d) {
  if (a_format == Format::kS8) return multiply_integers(columns, a, b, d);
  switch (encoding_of(a_format).bytes) {
    case 1: return multiply_floats<32, 13, 13>(a_format, b_format, columns, a, b, d);
    case 2: return multiply_floats<16, 25, 23>(a_format, b_format, columns, a, b, d);
    case 4: return multiply_floats<8, 25, 23>(a_format, b_format, columns, a, b, d);
  }
}

}  // namespace gc::emulator
