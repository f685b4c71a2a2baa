#include "rounding.hpp"

#include "../machine/numbers.hpp"
#include "memory.hpp"

namespace gc {
using namespace emulator;

u32 emulator::round_to(Format format, f32 value) {
  const Encoding to = encoding_of(format);
  if (value != value) return to.sign() - 1;
  const u32 bits = bit_cast<u32>(value);
  const int own = int(bits >> 23 & 0xff) - 127, least = 1 - to.bias();
  const int exponent = own < least ? least : own;
  const f64 units = rint(fabs(f64(value)) * bit_cast<f64>(u64(1023 + to.fraction_bits - exponent) << 52));
  const f64 magnitude = f64((exponent - least) << to.fraction_bits) + units;
  const u32 largest = to.first_special() - (to.bytes == 1);  // fp8 saturates.
  return (bits >> 31 ? to.sign() : 0) | (magnitude < largest ? u32(magnitude) : largest);
}

template <class T>
static f32 value_of(T element) {
  const u32 bits = element.bits;
  f32 significand;
  int exponent;
  decode(kFormat<T>, &bits, 1, &significand, &exponent);
  return significand != significand ? bit_cast<f32>(0x7fffffff) : __builtin_ldexpf(significand, exponent);
}

f32 widen(f16 value) { return value_of(value); }
Vector<f16, 2> widen_pair(Vector<e4m3, 2> pair) { return round_pair<f16>(value_of(pair.at[0]), value_of(pair.at[1])); }
Vector<f16, 2> widen_pair(Vector<e5m2, 2> pair) { return round_pair<f16>(value_of(pair.at[0]), value_of(pair.at[1])); }

}  // namespace gc
