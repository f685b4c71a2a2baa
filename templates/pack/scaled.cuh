template <class Job>
GC_DEVICE f32* largest_of(const Params& params, const int (&at)[kAxes]) {
  f32* largest = params.largest[Job::kJob];
#pragma unroll
  for (int axis = 0; axis < kAxes - 1; ++axis) largest += at[axis] * params.largest_strides[Job::kJob * kAxes + axis];
  return largest;
}

// Two float16 planes, after a power of two has brought the line's largest magnitude to 2^14 or so.
// The product's epilogue takes that factor out again.
template <class Job>
GC_DEVICE u32 encode(const Params& params, Packed* to, Vector<Real, kNumbers> numbers, const int (&at)[kAxes]) {
  const int exponent = biased_exponent(load_global<f32>(largest_of<Job>(params, at)));
#pragma unroll
  for (f32& number : numbers.at) number = scale_by(number, 141 - exponent);
  const Vector<Packed, kNumbers> high = convert_each<Packed>(numbers);
#pragma unroll
  for (int i = 0; i < kNumbers; ++i) numbers.at[i] -= convert<f32>(high.at[i]);
  store_global(to, high);
  store_global(to + params.plane_strides[Job::kJob], convert_each<Packed>(numbers));
  return kUnsplittable * (exponent == 0xff);
}
