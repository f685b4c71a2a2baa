// The special function unit. Each is off by at most 2^-22 of its value, and takes subnormals as 0.
GC_DEVICE f32 approximate_exp2(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
GC_DEVICE f32 approximate_reciprocal(f32 x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
