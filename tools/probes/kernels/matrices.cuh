// cp.async of each size and each count of valid bytes, then ldmatrix and stmatrix on scattered rows.
template <bool kTranspose>
GC_DEVICE void move_matrices(const Params& params, u32 rows, int first) {
  const int lane = thread_index();
  u32 registers[4];
  load_matrices<kTranspose>(registers, rows + lane * 5 % 32 * 16);
  output(params, first + lane, Chunk{{registers[0], registers[1], registers[2], registers[3]}});
  sync_warp();
  store_matrices<kTranspose>(rows + lane * 11 % 32 * 16, registers);
  sync_warp();
  output(params, first + 32 + lane, load_shared<Chunk>(rows + lane * 16));
}

GC_DEVICE void probe(const Params& params) {
  const int lane = thread_index();
  const u32 rows = shared_base(), partial = rows + 512 + lane * 32;
  copy_async<16>(rows + lane * 16, params.in + lane * 16, 16);
  copy_async_commit();
  copy_async<16>(partial, params.in + lane * 16, lane % 17);
  copy_async<8>(partial + 16, params.in + lane * 8, lane % 9);
  copy_async<4>(partial + 24, params.in + lane * 4, lane % 5);
  copy_async<4>(partial + 28, params.in + lane * 4, 4);
  copy_async_commit();
  copy_async_wait<1>();
  sync_warp();
  move_matrices<false>(params, rows, 0);
  move_matrices<true>(params, rows, 64);
  copy_async_wait<0>();
  output(params, 64 + lane, load_shared<Vector<u32, 8>>(partial));
}
