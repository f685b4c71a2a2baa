// Conversions between any two element types. Each rounds once, to nearest even.
template <class T, class U> constexpr bool kSame = false;
template <class T> constexpr bool kSame<T, T> = true;
template <class T> constexpr bool kIsComplex = kSame<T, c64> || kSame<T, c128>;
template <class T> constexpr bool kIsFp8 = kSame<T, e4m3> || kSame<T, e5m2>;
template <class T> constexpr bool kIsNarrow = kIsFp8<T> || kSame<T, f16> || kSame<T, bf16>;
template <class T> constexpr bool kIsInteger = kSame<T, s8> || kSame<T, s32> || kSame<T, s64>;
enum Overflow { kSaturate, kWrap };  // What happens to a value that an integer type cannot hold.

GC_DEVICE f32 infinity() { return bit_cast<f32>(0x7f800000u); }
GC_DEVICE f32 not_a_number() { return bit_cast<f32>(0x7fffffffu); }

// Rounds to odd, so that a second rounding to a narrow type gives what a single one would.
GC_DEVICE f32 round_to_odd(f64 value) {
  const f32 nearest = f32(value);
  if (f64(nearest) == value || value != value) return nearest;
  return bit_cast<f32>((bit_cast<u32>(nearest) - (fabs(f64(nearest)) > fabs(value))) | 1);
}

template <class To, Overflow kOverflow = kSaturate, class From>
GC_DEVICE To convert(From value) {
  if constexpr (kSame<To, From>) {
    return value;
  } else if constexpr (kIsComplex<To> && kIsComplex<From>) {
    return {decltype(To::re)(value.re), decltype(To::re)(value.im)};
  } else if constexpr (kIsComplex<To>) {
    return {convert<decltype(To::re)>(value), 0};
  } else if constexpr (kIsFp8<From>) {
    return convert<To, kOverflow>(widen_pair(Vector<From, 2>{value}).at[0]);
  } else if constexpr (kSame<From, f16>) {
    return convert<To, kOverflow>(widen(value));
  } else if constexpr (kSame<From, bf16>) {
    return convert<To, kOverflow>(bit_cast<f32>(u32(value.bits) << 16));
  } else if constexpr (kIsNarrow<To>) {
    return round_pair<To>(kSame<From, f32> ? f32(value) : round_to_odd(f64(value)), 0).at[0];
  } else if constexpr (kIsInteger<To> && (kSame<From, f32> || kSame<From, f64>)) {
    constexpr From kLimit = From(1ull << 63);
    const s64 whole = value != value ? 0
                      : value >= kLimit ? s64(~0ull >> 1) : s64(rint(larger(value, -kLimit)));
    return convert<To, kOverflow>(whole);
  } else if constexpr (kIsInteger<To> && sizeof(To) < sizeof(From) && kOverflow == kSaturate) {
    constexpr From kLargest = (From(1) << (8 * sizeof(To) - 1)) - 1;
    return To(smaller<From>(larger<From>(value, -kLargest - 1), kLargest));
  } else {
    return To(value);
  }
}

template <class To, Overflow kOverflow = kSaturate, class From, int kWidth>
GC_DEVICE Vector<To, kWidth> convert_each(const Vector<From, kWidth>& values) {
  if constexpr (kIsNarrow<To> && kSame<From, f32> && kWidth > 1) {
    Vector<Vector<To, 2>, kWidth / 2> pairs;
#pragma unroll
    for (int i = 0; i < kWidth / 2; ++i) {
      pairs.at[i] = round_pair<To>(values.at[2 * i], values.at[2 * i + 1]);
    }
    return bit_cast<Vector<To, kWidth>>(pairs);
  } else {
    Vector<To, kWidth> result;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) result.at[i] = convert<To, kOverflow>(values.at[i]);
    return result;
  }
}
