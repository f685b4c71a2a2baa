// Three bfloat16 planes whose sum is the float32 number, to the last bit.
template <class Job>
GC_DEVICE u32 encode(const Params& params, Packed* to, Vector<Real, kNumbers> numbers, const int (&)[kAxes]) {
  f32 largest = 0;
#pragma unroll
  for (const f32 number : numbers.at) largest = fmaxf(largest, fabsf(number));
#pragma unroll
  for (int plane = 0; plane < 3; ++plane) {
    const Vector<Packed, kNumbers> parts = convert_each<Packed>(numbers);
    store_global(to + plane * params.plane_strides[Job::kJob], parts);
#pragma unroll
    for (int i = 0; i < kNumbers; ++i) numbers.at[i] -= convert<f32>(parts.at[i]);
  }
  bool splits = largest < 0x1p56f;
#pragma unroll
  for (const f32 rest : numbers.at) splits &= rest == 0;
  return kUnsplittable * !splits | (kNonZero * (largest > 0) | kOrdinary * (largest > 0x1p-50f)) << Job::kOperand;
}
