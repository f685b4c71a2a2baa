// The twin of templates/arch/rounding.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
u32 round_to(Format format, f32 value);
}

template <class T>
Vector<T, 2> round_pair(f32 first, f32 second) {
  using namespace emulator;
  using Bits = decltype(T::bits);
  return {{{Bits(round_to(kFormat<T>, first))}, {Bits(round_to(kFormat<T>, second))}}};
}

f32 widen(f16 value);
Vector<f16, 2> widen_pair(Vector<e4m3, 2> pair);
Vector<f16, 2> widen_pair(Vector<e5m2, 2> pair);

}  // namespace gc
