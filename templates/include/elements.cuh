// Element types. NVRTC comes without cuda_fp16.h or stdint.h, so the narrow floats are bare bits.
#ifndef GENCORE_ELEMENTS
#define GENCORE_ELEMENTS
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using s8 = signed char;
using s32 = int;
using s64 = long long;
using f32 = float;
using f64 = double;
struct e4m3 { u8 bits; };
struct e5m2 { u8 bits; };
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
struct tf32 { u32 bits; };  // A float32 of which the tensor cores read the upper 19 bits.

template <class T>
struct alignas(2 * sizeof(T)) Complex { T re, im; };
using c64 = Complex<f32>;
using c128 = Complex<f64>;
struct Conjugated { bool a, b; };  // Whether each operand of a product is the conjugate of what lies in memory.

// Adjacent elements that move in accesses of up to 16 bytes. kWidth is a power of two.
template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth < 16 ? sizeof(T) * kWidth : 16) Vector { T at[kWidth]; };

struct alignas(64) TensorMap { u64 opaque[16]; };
#endif
