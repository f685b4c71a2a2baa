// Every conversion of two words: as float32 values, and their low bits as narrow floats.
GC_DEVICE void probe(const Params& params) {
  const int index = block_index() * kThreads + thread_index();
  const auto pair = input<Vector<f32, 2>>(params, index);
  const f32 first = pair.at[0], second = pair.at[1];
  const u16 low = bit_cast<u32>(first);
  output(params, index, Vector<u32, 8>{{
      bit_cast<u32>(round_pair<f16>(first, second)),
      bit_cast<u32>(round_pair<bf16>(first, second)),
      bit_cast<u16>(round_pair<e4m3>(first, second)),
      bit_cast<u16>(round_pair<e5m2>(first, second)),
      bit_cast<u32>(widen(f16{low})),
      bit_cast<u32>(widen_pair(bit_cast<Vector<e4m3, 2>>(low))),
      bit_cast<u32>(widen_pair(bit_cast<Vector<e5m2, 2>>(low))),
  }});
}
