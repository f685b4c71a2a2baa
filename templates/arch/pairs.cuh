// Two bfloat16 numbers in a word, one instruction each (sm_86 and later).
// Two float32 numbers, cut short.
GC_DEVICE u32 upper_halves(u32 first, u32 second) { return __byte_perm(first, second, 0x7632); }
// For each half, the larger magnitude with either sign. A NaN loses to a number.
GC_DEVICE u32 larger_magnitudes(u32 x, u32 y) {
  asm("max.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(x) : "r"(y));
  return x;
}
