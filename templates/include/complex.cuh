// Complex arithmetic. A real factor scales each component, so it never mixes the two.
template <class T>
GC_DEVICE Complex<T> conjugate(Complex<T> z) { return {z.re, -z.im}; }
template <class T>
GC_DEVICE Complex<T> operator+(Complex<T> x, Complex<T> y) { return {x.re + y.re, x.im + y.im}; }
template <class T>
GC_DEVICE Complex<T> operator*(T x, Complex<T> y) { return {x * y.re, x * y.im}; }
template <class T>
GC_DEVICE Complex<T> operator*(Complex<T> x, T y) { return y * x; }
template <class T>
GC_DEVICE Complex<T> operator*(Complex<T> x, Complex<T> y) {
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}
template <class T> GC_DEVICE Complex<T> operator-(Complex<T> z) { return {-z.re, -z.im}; }
template <class T> GC_DEVICE Complex<T> operator-(Complex<T> x, Complex<T> y) { return x + -y; }
template <class T> GC_DEVICE bool operator==(Complex<T> x, Complex<T> y) { return x.re == y.re && x.im == y.im; }
template <class T> GC_DEVICE Complex<T> operator/(Complex<T> x, T y) { return {x.re / y, x.im / y}; }
template <class T>
GC_DEVICE Complex<T> operator/(Complex<T> x, Complex<T> y) {
  const T scale = larger(fabs(y.re), fabs(y.im));  // Keeps the squares in range.
  if (scale == 0) return x / scale;
  const Complex<T> unit = y / scale;
  return x / scale * conjugate(unit) / (unit.re * unit.re + unit.im * unit.im);
}
