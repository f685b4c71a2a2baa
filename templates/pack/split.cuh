// Three bfloat16 planes.
template <class Job>
GC_DEVICE u32 encode(const Params& params, Packed* to, const Vector<Real, kNumbers>& numbers, const int (&)[kAxes]) {
  Splitter splitter;
  u32 words[4][3];
#pragma unroll
  for (int i = 0; i < 4; ++i) splitter.split(numbers.at[2 * i], numbers.at[2 * i + 1], words[i]);
#pragma unroll
  for (int plane = 0; plane < 3; ++plane) {
    store_global(to + plane * params.plane_strides[Job::kJob], Vector<u32, 4>{words[0][plane], words[1][plane], words[2][plane], words[3][plane]});
  }
  const f32 size = splitter.size();
  return kUnsplittable * (size >= 0x1p56f) | (kNonZero * (size > 0) | kOrdinary * (size > 0x1p-50f)) << Job::kOperand;
}
