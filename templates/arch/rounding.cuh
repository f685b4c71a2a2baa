// Conversions between float32 and the narrow floats: to nearest even, NaN kept. The 16-bit types
// overflow to infinity; fp8 (sm_89 and later) saturates.
template <class T> GC_DEVICE Vector<T, 2> round_pair(f32 first, f32 second);
template <> GC_DEVICE Vector<f16, 2> round_pair(f32 first, f32 second) {
  u32 bits;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  return bit_cast<Vector<f16, 2>>(bits);
}
template <> GC_DEVICE Vector<bf16, 2> round_pair(f32 first, f32 second) {
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  return bit_cast<Vector<bf16, 2>>(bits);
}
template <> GC_DEVICE Vector<e4m3, 2> round_pair(f32 first, f32 second) {
  u16 bits;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(second), "f"(first));
  return bit_cast<Vector<e4m3, 2>>(bits);
}
template <> GC_DEVICE Vector<e5m2, 2> round_pair(f32 first, f32 second) {
  u16 bits;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(second), "f"(first));
  return bit_cast<Vector<e5m2, 2>>(bits);
}

GC_DEVICE f32 widen(f16 value) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}
GC_DEVICE Vector<f16, 2> widen_pair(Vector<e4m3, 2> pair) {
  u32 bits;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(bits) : "h"(bit_cast<u16>(pair)));
  return bit_cast<Vector<f16, 2>>(bits);
}
GC_DEVICE Vector<f16, 2> widen_pair(Vector<e5m2, 2> pair) {
  u32 bits;
  asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(bits) : "h"(bit_cast<u16>(pair)));
  return bit_cast<Vector<f16, 2>>(bits);
}
