template <class T> GC_DEVICE constexpr T smaller(T x, T y) { return x < y ? x : y; }
template <class T> GC_DEVICE constexpr T larger(T x, T y) { return x < y ? y : x; }

// Divides numbers from 0 to 2^31 - 1 by a run-time constant, with one multiplication.
struct Divisor {
  int value;
  u32 multiplier;  // floor(2^32 * (2^shift - value) / value) + 1
  u32 shift;       // ceil(log2(value))

  GC_DEVICE int quotient(int n) const { return (u32(u64(u32(n)) * multiplier >> 32) + n) >> shift; }
  // Returns the remainder and leaves the quotient in n.
  GC_DEVICE int take_remainder(int& n) const {
    const int whole = n;
    n = quotient(whole);
    return whole - n * value;
  }
};
