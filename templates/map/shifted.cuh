// A tile's rows are every eighth of the result's, and its batch says which.
GC_DEVICE Index output_index(const Params& params, const Work& work, int row, int column) {
  row = 8 * row + work.batch[1];
  return { {work.slice, 0, 0, smaller(row, params.all_rows - 1), column}, row < params.all_rows};
}
