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
  for (int column = 0; column < columns; ++column) {
    for (int k = 0; k < kDepthBytes; ++k) {
      const int factor = s8(b[k * columns + column]);
      for (int row = 0; row < kRows; ++row) d[column * kRows + row] += s8(a[k * kRows + row]) * factor;
    }
  }
}

template <int kCount>
struct Decoded {
  f32 significands[kCount];
  int exponents[kCount];
  Decoded(Format format, const u32* bits, int count) { decode(format, bits, count, significands, exponents); }
};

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

void multiply(Format a_format, Format b_format, int columns, const u32* a_bits, const u32* b_bits, u32* d) {
  if (a_format == Format::kS8) return multiply_integers(columns, a_bits, b_bits, d);
  const int bytes = encoding_of(a_format).bytes, depth = kDepthBytes / bytes;
  const int aligned_bits = bytes == 1 ? 13 : 25, result_bits = bytes == 1 ? 13 : 23;
  const Decoded<kDepthBytes * kRows> a(a_format, a_bits, depth * kRows);
  const Decoded<kDepthBytes * kMaxColumns> b(b_format, b_bits, depth * columns);
  const Decoded<kMaxColumns * kRows> c(Format::kF32, d, columns * kRows);

  for (int column = 0; column < columns; ++column) {
    int unit[kRows];     // The exponent of the last bit that is kept.
    int sums[2][kRows];  // Two, because one could overflow.
    f32 special[kRows];  // Not finite if any term is not.
    for (int row = 0; row < kRows; ++row) unit[row] = c.exponents[column * kRows + row];
    for (int k = 0; k < depth; ++k) {
      const int exponent = b.exponents[k * columns + column];
#pragma GCC unroll 1
      for (int row = 0; row < kRows; ++row) unit[row] = larger(unit[row], a.exponents[k * kRows + row] + exponent);
    }
    for (int row = 0; row < kRows; ++row) {
      unit[row] -= aligned_bits;
      special[row] = c.significands[column * kRows + row];
      sums[0][row] = int(special[row] * power_of_two(c.exponents[column * kRows + row] - unit[row]));
      sums[1][row] = 0;
    }
    for (int k = 0; k < depth; ++k) {
      const f32 significand = b.significands[k * columns + column];
      const int exponent = b.exponents[k * columns + column];
#pragma GCC unroll 1
      for (int row = 0; row < kRows; ++row) {
        const f32 product = a.significands[k * kRows + row] * significand;
        special[row] += product;
        sums[k % 2][row] += int(product * power_of_two(a.exponents[k * kRows + row] + exponent - unit[row]));
      }
    }
    for (int row = 0; row < kRows; ++row) {
      const f64 exact = (f64(sums[0][row]) + sums[1][row]) * bit_cast<f64>(u64(unit[row] + 1023) << 52);
      const f64 cut = bit_cast<f64>(bit_cast<u64>(exact) & ~0ull << (52 - result_bits));
      const f32 rounded = f32(cut);  // Exact, unless it is subnormal or overflows.
      const bool grew = (fabs(f64(rounded)) > fabs(cut)) & (fabs(rounded) < 1);
      const u32 finite = bit_cast<u32>(rounded) - grew;
      const u32 other = special[row] != special[row] ? 0x7fffffff : bit_cast<u32>(special[row]);
      d[column * kRows + row] = special[row] - special[row] == 0 ? finite : other;
    }
  }
}

}  // namespace gc::emulator
