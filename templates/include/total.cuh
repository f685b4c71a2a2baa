// Running sums and maxima. Every step has a fixed order, so the same call gives the same bits.
struct Add {
  template <class T> static GC_DEVICE T identity() { return {}; }
  template <class T> static GC_DEVICE T combine(T x, T y) { return x + y; }
};
struct Maximum {
  template <class T> static GC_DEVICE T identity() { return convert<T>(-infinity()); }
  template <class T> static GC_DEVICE T combine(T x, T y) { return maximum(x, y); }
};

// kWidth totals side by side.
template <class Operation, class T, int kWidth>
struct Total {
  using Values = Vector<T, kWidth>;
  Values values;

  GC_DEVICE Total() {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) values.at[i] = Operation::template identity<T>();
  }

  GC_DEVICE void take(const Values& terms) {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) values.at[i] = Operation::combine(values.at[i], terms.at[i]);
  }

  // Takes adjacent terms that all belong to this one total.
  template <int kTerms>
  GC_DEVICE void take(const Vector<T, kTerms>& terms) {
    static_assert(kWidth == 1);
    T all = terms.at[0];
#pragma unroll
    for (int i = 1; i < kTerms; ++i) all = Operation::combine(all, terms.at[i]);
    take(Values{all});
  }

  // Leaves every lane with the totals of all those whose numbers differ from its own only in the
  // bits from `first` up to, but without, `end`. Both are powers of two.
  GC_DEVICE void share_in_warp(int first, int end) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      if (distance < first || distance >= end) continue;
      auto words = bit_cast<Vector<u32, sizeof(Values) / 4>>(values);
#pragma unroll
      for (u32& word : words.at) word = shuffle_xor(word, distance);
      take(bit_cast<Values>(words));
    }
  }

  // The same among a block's threads, through one `Values` of shared memory for each. Only those
  // that are `wanted` get the result.
  template <int kThreads>
  GC_DEVICE void share_in_block(int first, int end, bool wanted) {
    share_in_warp(first, end);
    const int step = larger(first, 32);
    if (step >= end) return;
    store_shared(shared_base() + thread_index() * sizeof(Values), values);
    sync_block();
    if (wanted) {
      *this = {};
      const int lowest = thread_index() & ~(end - step);
#pragma unroll
      for (int i = 0; i < kThreads / 32; ++i) {
        const auto terms = load_shared<Values>(shared_base() + (lowest + (i * step & (end - 1))) * sizeof(Values));
        if (i * step < end) take(terms);
      }
    }
    sync_block();
  }

  // Registers take only constant indices.
  GC_DEVICE T at(int position) const {
    T value = values.at[0];
#pragma unroll
    for (int i = 1; i < kWidth; ++i) value = i == position ? values.at[i] : value;
    return value;
  }
};
