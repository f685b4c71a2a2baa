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

  typename Map::Row rows[kRows];
  Run held[kTerms][kRows];
  u32 held_stage;
  bool is_holding = false;

  static GC_DEVICE int along(int i) { return u32(thread_index()) % Tile::kThreadsAlong * Tile::kWidth + i * kStepAlong; }
  static GC_DEVICE int across(int i) { return u32(thread_index()) / Tile::kThreadsAlong + i * kStepAcross; }
  static GC_DEVICE int index_of(int row) { return Tile::kIsKMajor ? across(row) : along(row); }
  static GC_DEVICE int k_of(int term) { return Tile::kIsKMajor ? along(term) : across(term); }
  static GC_DEVICE bool is_in_tile(int row, int term) {
    const int i = Tile::kIsKMajor ? row : term;
    return (i + 1) * kStepAcross <= Tile::kLines || across(i) < Tile::kLines;
  }

  GC_DEVICE Loader(const Params& params, const Work& work, int first) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) rows[r] = Map::row(params, work, first + index_of(r));
  }

  GC_DEVICE void start(const Params& params, const Work& work, const Walk& walk, u32 stage) {
#pragma unroll
    for (int t = 0; t < kTerms; ++t) {
      const auto term = Map::term(params, work, walk, k_of(t));
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (!is_in_tile(r, t)) continue;
        const Source source = Map::source(params, rows[r], term);
        if constexpr (kIsAsync) {
          copy_async<sizeof(Run)>(Tile::address(stage, index_of(r), k_of(t)), source.address, source.exists ? sizeof(Run) : 0);
        } else {
          held[t][r] = source.exists ? load_global<Run>(source.address) : Run{};
        }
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
      if (is_in_tile(r, t)) store_shared(Tile::address(held_stage, index_of(r), k_of(t)), held[t][r]);
    }
    is_holding = false;
  }
};
