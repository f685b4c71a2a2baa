// The functions that gencore/ops/pointwise.py spells. Each keeps NaN.
template <class T> GC_DEVICE T magnitude(T x) { return fabs(x); }
template <class T> GC_DEVICE T magnitude(Complex<T> z) { return hypot(z.re, z.im); }
GC_DEVICE s64 magnitude(s64 x) { return x < 0 ? -x : x; }
GC_DEVICE bool magnitude(bool x) { return x; }

template <class T> GC_DEVICE T maximum(T x, T y) { return x > y || x != x ? x : y; }
template <class T> GC_DEVICE T minimum(T x, T y) { return x < y || x != x ? x : y; }
template <class T> GC_DEVICE T relu(T x) { return x <= 0 ? T(0) : x; }
template <class T> GC_DEVICE T relu_backward(T dy, T x) { return x <= 0 ? T(0) : dy; }

template <class T> GC_DEVICE T reciprocal_sqrt(T x) { return 1 / sqrt(x); }
template <class T> GC_DEVICE T sigmoid(T x) { return 1 / (1 + exp(-x)); }
template <class T> GC_DEVICE T silu_slope(T x) { return sigmoid(x) * (1 + x * sigmoid(-x)); }

// gelu(x) is x times the normal distribution function, or times this approximation of it.
[[maybe_unused]] constexpr f64 kGeluLinear = 1.5957691216057308, kGeluCubic = 0.044715 * kGeluLinear;
template <class T> GC_DEVICE T tanh_cdf(T x) { return sigmoid(x * (T(kGeluLinear) + T(kGeluCubic) * x * x)); }
template <class T> GC_DEVICE T normal_cdf(T x) { return T(0.5) * erfc(x * T(-0.7071067811865476)); }
template <class T>
GC_DEVICE T gelu_slope(T x) { return normal_cdf(x) + x * T(0.3989422804014327) * exp(T(-0.5) * x * x); }
template <class T>
GC_DEVICE T gelu_tanh_slope(T x) {
  return tanh_cdf(x) * (1 + x * tanh_cdf(-x) * (T(kGeluLinear) + T(3 * kGeluCubic) * x * x));
}

// value * 2^exponent, for exponents up to 254. One float cannot hold the factor, so it takes two.
GC_DEVICE f32 scale_by(f32 value, int exponent) {
  const int both = larger(exponent, -252) + 2 * 127;
  return value * bit_cast<f32>(both >> 1 << 23) * bit_cast<f32>((both + 1) >> 1 << 23);
}
GC_DEVICE int biased_exponent(f32 value) { return bit_cast<u32>(value) >> 23 & 0xff; }
