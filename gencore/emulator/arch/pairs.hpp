// The twin of templates/arch/pairs.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

inline u32 upper_halves(u32 first, u32 second) { return first >> 16 | (second & 0xffff0000); }

inline u32 larger_magnitudes(u32 x, u32 y) {
  const auto magnitude = [](u32 bits) { return __builtin_bit_cast(f32, bits & 0x7fff0000); };
  const auto upper = [&](u32 x, u32 y) { return __builtin_bit_cast(u32, fmaxf(magnitude(x), magnitude(y))); };
  return upper(x, y) | upper(x << 16, y << 16) >> 16 | ((x ^ y) & 0x80008000);
}

}  // namespace gc
