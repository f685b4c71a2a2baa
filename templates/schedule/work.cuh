// One threadblock's share of the problem: a tile of the output and a range of steps along K.
struct Work {
  int row, column;
  int batch[2];
  int slice;
  int first_step, steps;
};

// Takes an item of work apart. Leaves in `item` the tile's number within its matrix.
GC_DEVICE Work batch_and_slice(const Params& params, int& item) {
  Work work;
  int rest = item;
  item = params.matrix_tiles.take_remainder(rest);
  work.batch[1] = params.batches[1].take_remainder(rest);
  work.batch[0] = params.batches[0].take_remainder(rest);
  work.slice = rest;
  work.first_step = rest * params.slice_steps + smaller(rest, params.long_slices);
  work.steps = params.slice_steps + (rest < params.long_slices);
  return work;
}
