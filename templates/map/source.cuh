// Whether `tap` of the window at `place` reads a pixel on this axis, and which.
GC_DEVICE bool find_source(const Params& params, int axis, int place, int tap, int& pixel) {
  pixel = place * params.source_steps[axis] + params.source_leads[axis] + tap * params.source_dilations[axis];
  const bool is_whole = params.source_phases[axis].take_remainder(pixel) == params.source_phases[axis].value - 1;
  pixel += params.source_corner[axis];
  return is_whole && u32(pixel) < u32(params.source_sizes[axis]);
}

// Moves `source` to the pixel that one tap of the first kAxes axes reads at `place`, if there is one.
template <int kAxes, class T>
GC_DEVICE bool find_tap(const Params& params, const int* place, int tap, const T*& source) {
  bool exists = true;
#pragma unroll
  for (int axis = kAxes - 1; axis >= 0; --axis) {
    int pixel;
    exists &= find_source(params, axis, place[axis], params.source_taps[axis].take_remainder(tap), pixel);
    source += pixel * params.source_strides[1 + axis];
  }
  return exists;
}

// From the first weight to the same tap's, in elements.
template <int kAxes>
GC_DEVICE s64 tap_offset(const Params& params, int tap, const s64* strides) {
  s64 offset = 0;
#pragma unroll
  for (int axis = kAxes - 1; axis >= 0; --axis) offset += params.source_taps[axis].take_remainder(tap) * strides[axis];
  return offset;
}
