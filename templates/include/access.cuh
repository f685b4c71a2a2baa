// A point of an epilogue's index space. The last axis counts columns.
template <int kRank>
struct Point {
  int at[kRank];
  bool exists = true;  // False in a hole of the output: the point is then only safe to read.
  int side = 1;        // Of a triangle: positive inside, 0 on the diagonal, negative outside.

  GC_DEVICE Point mirrored_inside() const {
    Point image = *this;
    if (side < 0) {
      image.at[kRank - 2] = at[kRank - 1];
      image.at[kRank - 1] = at[kRank - 2];
    }
    return image;
  }
};

// How a tensor changes from column to column. kAdjacent also promises aligned vectors.
enum Columns { kEqual, kAdjacent, kStrided };

// Rows come last, so that the points of one column share the rest. An index is never negative, and
// an unsigned one multiplies a 64-bit stride in two instructions.
template <bool kHasRows, Columns kColumns, class T, int kRank>
GC_DEVICE T* locate(T* first, const s64 (&strides)[kRank], const Point<kRank>& index) {
  const u32 column = index.at[kRank - 1];
  first += kColumns == kEqual ? 0 : kColumns == kAdjacent ? column : column * strides[kRank - 1];
  if constexpr (kHasRows) {
#pragma unroll
    for (int axis = 0; axis < kRank - 1; ++axis) first = (T*)((u8*)first + u32(index.at[axis]) * (strides[axis] * s64(sizeof(T))));
  }
  return first;
}

template <int kWidth, class T>
GC_DEVICE Vector<T, kWidth> gather(const T* from, s64 stride) {
  Vector<T, kWidth> values;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) values.at[i] = load_global<T>(from + i * stride);
  return values;
}

template <int kWidth, bool kHasRows, Columns kColumns, class T, int kRank>
GC_DEVICE Vector<T, kWidth> read(const T* first, const s64 (&strides)[kRank], const Point<kRank>& index) {
  const T* from = locate<kHasRows, kColumns>(first, strides, index);
  return kColumns == kAdjacent ? load_global<Vector<T, kWidth>>(from)
                               : gather<kWidth>(from, kColumns == kEqual ? 0 : strides[kRank - 1]);
}

// A matrix of which only the triangle may be read. A vector lies wholly on one side of it.
template <int kWidth, bool kHasRows, Columns kColumns, class T, int kRank>
GC_DEVICE Vector<T, kWidth> read_mirrored(const T* first, const s64 (&strides)[kRank], const Point<kRank>& index) {
  if (index.side >= 0) return read<kWidth, kHasRows, kColumns>(first, strides, index);
  return gather<kWidth>(locate<kHasRows, kColumns>(first, strides, index.mirrored_inside()), strides[kRank - 2]);
}

template <bool kHasRows, Columns kColumns, class T, int kRank, int kWidth>
GC_DEVICE void write(T* first, const s64 (&strides)[kRank], const Point<kRank>& index, const Vector<T, kWidth>& values, bool is_wanted) {
  T* to = locate<kHasRows, kColumns>(first, strides, index);
  if constexpr (kColumns == kAdjacent) {
    store_global_if(is_wanted, to, values);
  } else {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) store_global_if(is_wanted, to + i * strides[kRank - 1], values.at[i]);
  }
}
