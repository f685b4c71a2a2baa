// The twins promise no last bits, so a normal result is reported only as near the truth or not.
GC_DEVICE u32 verdict(f32 value, f64 exact) {
  if (value != value) return 2;
  if (value == 0 || fabs(value) == infinity()) return bit_cast<u32>(value);
  return fabs(value - exact) <= fabs(exact) / (1 << 22) ? 1 : 3;
}

GC_DEVICE void probe(const Params& params) {
  const f32 x = input<f32>(params, thread_index());
  output(params, thread_index(), Vector<u32, 2>{{
      verdict(approximate_exp2(x), exp2(f64(x))),
      verdict(approximate_reciprocal(x), 1 / f64(x)),
  }});
}
