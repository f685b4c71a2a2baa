// What CUDA C++ gives a kernel for free, for a host compiler. Every kernel is compiled with this
// file and arch/*.hpp in front of it, so they include no standard header: that keeps it quick.
#pragma once

#define GC_DEVICE inline
#define __global__
#define __launch_bounds__(...)
#define __grid_constant__

// What each thread calls. `params` need not be aligned.
#define GC_ENTRY(kernel)                                                                    \
  extern "C" __attribute__((visibility("default"))) void gencore_entry(const void* params) { \
    struct Bytes { char at[sizeof(gc::Params)]; };                                          \
    gc::kernel(gc::bit_cast<gc::Params>(*static_cast<const Bytes*>(params)));               \
  }

namespace gc {

#include "include/elements.cuh"

#define GC_LIBM(name, parameters, arguments)                                         \
  inline f32 name##f parameters(f32) { return __builtin_##name##f arguments; }       \
  inline f32 name parameters(f32) { return __builtin_##name##f arguments; }          \
  inline f64 name parameters(f64) { return __builtin_##name arguments; }
#define GC_X(T) (T x)
#define GC_XY(T) (T x, T y)
#define GC_XYZ(T) (T x, T y, T z)
#define GC_UNARY(name) GC_LIBM(name, GC_X, (x))
#define GC_BINARY(name) GC_LIBM(name, GC_XY, (x, y))
GC_UNARY(fabs) GC_UNARY(rint) GC_UNARY(floor) GC_UNARY(ceil) GC_UNARY(trunc) GC_UNARY(sqrt)
GC_UNARY(exp) GC_UNARY(exp2) GC_UNARY(expm1) GC_UNARY(log) GC_UNARY(log2) GC_UNARY(log1p)
GC_UNARY(tanh) GC_UNARY(erf) GC_UNARY(erfc)
GC_BINARY(fmax) GC_BINARY(fmin) GC_BINARY(copysign) GC_BINARY(hypot)
GC_LIBM(fma, GC_XYZ, (x, y, z))
inline f32 rsqrtf(f32 x) { return f32(1 / sqrt(f64(x))); }
inline f32 rsqrt(f32 x) { return rsqrtf(x); }
inline f64 rsqrt(f64 x) { return 1 / sqrt(x); }

namespace emulator {

// How a tensor core or a conversion reads an element's bits.
enum class Format { kF16, kBf16, kTf32, kF32, kE4m3, kE5m2, kS8 };
constexpr Format format_of(f16) { return Format::kF16; }
constexpr Format format_of(bf16) { return Format::kBf16; }
constexpr Format format_of(tf32) { return Format::kTf32; }
constexpr Format format_of(e4m3) { return Format::kE4m3; }
constexpr Format format_of(e5m2) { return Format::kE5m2; }
constexpr Format format_of(s8) { return Format::kS8; }
template <class T> constexpr Format kFormat = format_of(T{});

}  // namespace emulator
}  // namespace gc
