// d += a * b for one 16x8 fragment on the float64 tensor cores. Of 64 bytes along K a lane has 16:
// from row l / 4 in `upper`, from the row 8 below in `lower`, and from column l / 4 in `b`.
GC_DEVICE void add_products(f64 (&d)[4], const Vector<f64, 2>& upper, const Vector<f64, 2>& lower, const Vector<f64, 2>& b, Conjugated) {
  mma_sync(d, {upper.at[0], lower.at[0], upper.at[1], lower.at[1]}, b.at);
}

// An integer operation, which leaves the float64 units to the products.
GC_DEVICE f64 negated_if(bool negate, f64 value) { return bit_cast<f64>(bit_cast<u64>(value) ^ u64(negate) << 63); }

// The instruction's upper 8 rows sum the real components of 8 complex rows, and its lower 8 the
// imaginary ones. Each is a sum of two terms: B's components as they lie, against A's with every sign.
GC_DEVICE void add_products(c128 (&d)[4], const Vector<c128, 1>& upper, const Vector<c128, 1>& lower, const Vector<c128, 1>& b, Conjugated conjugated) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const c128 x = (half ? lower : upper).at[0];
    const f64 terms[4] = {x.re, negated_if(conjugated.a, x.im), negated_if(conjugated.a == conjugated.b, x.im), negated_if(conjugated.b, x.re)};
    c128 &left = d[2 * half], &right = d[2 * half + 1];
    f64 sums[4] = {left.re, right.re, left.im, right.im};
    mma_sync(sums, terms, {b.at[0].re, b.at[0].im});
    left = {sums[0], sums[2]};
    right = {sums[1], sums[3]};
  }
}
