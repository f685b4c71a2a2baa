// The twin of templates/arch/approximate.cuh. It keeps the flush to zero, but not the last bits.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
inline f32 flushed(f32 x) { return fabs(x) < 0x1p-126f ? copysign(0.0f, x) : x; }
}  // namespace emulator

inline f32 approximate_exp2(f32 x) { return emulator::flushed(exp2(x)); }
inline f32 approximate_reciprocal(f32 x) { return emulator::flushed(1 / emulator::flushed(x)); }

}  // namespace gc
