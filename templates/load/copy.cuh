// One of `count` parts of a step's copies. Past the last step they copy zeros, which needs no branch.
struct Portion {
  int index = 0, count = 1;
  bool exists = true;
};

// Copies an operand's tiles, wherever its index map says that the elements are. The map describes
// a Row (of A, or a column of B) once for a tile and a Term of the sum once for a step, and gives
// the Source of each pair. Copies too narrow for cp.async wait in registers, from `start` until
// the next step's `finish`.
template <class Tile, class Map>
struct Loader {
  using Run = Vector<typename Tile::Element, Tile::kWidth>;
  static constexpr bool kIsAsync = sizeof(Run) >= 4;
  static constexpr int kStepAlong = Tile::kThreadsAlong * Tile::kWidth, kStepAcross = Tile::kThreadsAcross;
  static constexpr int kAlong = Tile::kLineElements / kStepAlong;
  static constexpr int kAcross = (Tile::kLines + kStepAcross - 1) / kStepAcross;
  static constexpr int kRows = Tile::kIsKMajor ? kAcross : kAlong, kTerms = Tile::kIsKMajor ? kAlong : kAcross;
  static constexpr int kRowStep = Tile::kIsKMajor ? kStepAcross : kStepAlong;
  static constexpr int kTermStep = Tile::kIsKMajor ? kStepAlong : kStepAcross;

  typename Map::Row rows[kRows];
  Run held[kTerms][kRows];
  u32 held_stage;
  bool is_holding = false;

  // The thread's first copy, from which the others are constant steps away.
  static GC_DEVICE int along() { return u32(thread_index()) % Tile::kThreadsAlong * Tile::kWidth; }
  static GC_DEVICE int across() { return u32(thread_index()) / Tile::kThreadsAlong; }
  static GC_DEVICE int own_index() { return Tile::kIsKMajor ? across() : along(); }
  static GC_DEVICE int own_k() { return Tile::kIsKMajor ? along() : across(); }

  static GC_DEVICE u32 destination(u32 stage, int row, int term) {
    return Tile::address(stage, own_index(), own_k()) + Tile::offset(row * kRowStep, term * kTermStep);
  }
  static GC_DEVICE bool is_in_tile(int row, int term) {
    const int line = (Tile::kIsKMajor ? row : term) * kStepAcross;
    return line + kStepAcross <= Tile::kLines || line + across() < Tile::kLines;
  }

  GC_DEVICE Loader(const Params& params, const Work& work, int first) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) rows[r] = Map::row(params, work, Place{first + own_index(), r * kRowStep});
  }

  GC_DEVICE void start(const Params& params, const Work& work, const Walk& walk, u32 stage, Portion portion = {}) {
#pragma unroll
    for (int i = 0; i < kTerms * kRows; ++i) {
      const int t = i / kRows, r = i % kRows;
      if (portion.index != (kIsAsync ? i * portion.count / (kTerms * kRows) : 0) || !is_in_tile(r, t)) continue;
      const Source source = Map::source(params, rows[r], Map::term(params, work, walk, Place{own_k(), t * kTermStep}));
      const bool exists = source.exists && portion.exists;
      if constexpr (kIsAsync) {
        copy_async<sizeof(Run)>(destination(stage, r, t), source.address, exists ? sizeof(Run) : 0);
      } else {
        held[t][r] = exists ? load_global<Run>(source.address) : Run{};
      }
    }
    held_stage = stage;
    is_holding = !kIsAsync;
  }

  GC_DEVICE void finish() {
    if (!is_holding) return;
#pragma unroll
    for (int i = 0; i < kTerms * kRows; ++i) {
      const int t = i / kRows, r = i % kRows;
      if (is_in_tile(r, t)) store_shared(destination(held_stage, r, t), held[t][r]);
    }
    is_holding = false;
  }
};
