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
