// The numbers as they are.
template <class Job>
GC_DEVICE u32 encode(const Params&, Packed* to, const Vector<Real, kNumbers>& numbers, const int (&)[kAxes]) {
  store_global(to, numbers);
  return 0;
}
