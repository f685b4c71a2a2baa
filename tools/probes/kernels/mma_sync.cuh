// One mma.sync in each block, of the type that settings[0] picks. A lane's input is d, a, then b.
template <class Accumulator, class Word>
struct Fragments { Accumulator d[4]; Word a[4], b[2]; };

template <class T, class Accumulator, class Word = u32>
GC_DEVICE void multiply(const Params& params) {
  const int index = block_index() * kThreads + thread_index();
  auto own = input<Fragments<Accumulator, Word>>(params, index);
  if constexpr (kSame<T, f64>) mma_sync(own.d, own.a, own.b); else mma_sync<T>(own.d, own.a, own.b);
  output(params, index, Vector<Accumulator, 4>{{own.d[0], own.d[1], own.d[2], own.d[3]}});
}

GC_DEVICE void probe(const Params& params) {
  switch (params.settings[0]) {
    case 0: return multiply<f16, f32>(params);
    case 1: return multiply<bf16, f32>(params);
    case 2: return multiply<tf32, f32>(params);
    case 3: return multiply<s8, s32>(params);
    case 4: return multiply<f64, f64, f64>(params);
  }
}
