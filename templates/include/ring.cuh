// A position in a ring of stages. The parity flips with each lap, as the barriers' phases do.
template <int kStages>
struct Ring {
  int stage = 0;
  int parity = 0;

  GC_DEVICE void advance() {
    if (++stage == kStages) {
      stage = 0;
      parity ^= 1;
    }
  }
  GC_DEVICE void skip(int steps) {
    const u32 position = stage + steps;
    stage = position % kStages;
    parity ^= position / kStages & 1;
  }
};
