// Cheaper forms of some functions, for values that are about to be rounded to 16 bits or fewer.
constexpr f32 kLog2E = 1.4426950408889634f;

GC_DEVICE f32 rough_exp(f32 x) { return approximate_exp2(kLog2E * x); }
GC_DEVICE f32 rough_sigmoid(f32 x) { return approximate_reciprocal(1 + rough_exp(-x)); }
GC_DEVICE f32 rough_gelu_tanh(f32 x) {
  const f32 exponent = x * (f32(-kLog2E * kGeluLinear) + f32(-kLog2E * kGeluCubic) * (x * x));
  return x * approximate_reciprocal(1 + approximate_exp2(exponent));
}
// gelu(x) = relu(x) - |x| * Phi(-|x|), and the polynomial is a minimax fit of log2(Phi(-t)).
GC_DEVICE f32 rough_gelu(f32 x) {
  const f32 t = fmin(fabs(x), 16.0f);
  const f32 upper = -0.049536352f + t * (0.0062287487f - t * 0.00036312567f);
  return relu(x) - t * approximate_exp2(-1.0000808f + t * (-1.1498959f + t * (-0.46244874f + t * upper)));
}
