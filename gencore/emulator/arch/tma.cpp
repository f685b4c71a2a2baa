#include "tma.hpp"

#include "../machine/machine.hpp"

namespace gc {
using namespace emulator;

namespace {

// The 128 bytes that tensor_maps.py writes. Axes come fastest first.
struct EncodedMap {
  char kind[8];  // "tiled", or "im2col" and the number of spatial axes.
  u64 address;
  s64 sizes[5];
  u64 stride_bytes[4];  // Of all axes but the first.
  u16 box[5];           // For im2col: channels, pixels, 1, 1, 1.
  u16 element_bytes, swizzle_bytes, rounds_to_tf32;
  short lower[3], upper[3], steps[3];

  int rows() const { return box[1] * box[2] * box[3] * box[4]; }
  int row_bytes() const { return box[0] * element_bytes; }
  s64 last_base(int axis) const { return sizes[axis + 1] - 1 + upper[axis]; }
};
static_assert(sizeof(EncodedMap) <= sizeof(TensorMap));

const EncodedMap& open_map(const char* name, const TensorMap& map, const char* kind) {
  const EncodedMap& encoded = reinterpret_cast<const EncodedMap&>(map);
  if (strncmp(encoded.kind, kind, sizeof encoded.kind)) fault("%s needs a tensor map that is %s", name, kind);
  return encoded;
}

// Moves to the next row of a tiled box.
void next_row(const EncodedMap& map, const int* at, s64* place) {
  for (int axis = 1; axis < 5 && ++place[axis] == s64(at[axis]) + map.box[axis]; ++axis) place[axis] = at[axis];
}

// Moves to the next base pixel: along w, then h, then d, then to the next image.
void next_pixel(const EncodedMap& map, s64* place) {
  for (int axis = 0; axis < 3; ++axis) {
    if ((place[axis + 1] += map.steps[axis]) <= map.last_base(axis)) return;
    place[axis + 1] = map.lower[axis];
  }
  ++place[4];
}

// Calls visit(shared offset, global address, bytes inside the tensor) for each 16 bytes of a box.
template <class Visit>
void for_chunks(const char* name, const EncodedMap& map, const int* at, const u16* tap, u32 shared, Visit visit) {
  const s64 first_byte = s64(at[0]) * map.element_bytes, line_bytes = map.sizes[0] * map.element_bytes;
  if (first_byte % 16) fault("%s is misaligned: its box starts %lld bytes into a line, no multiple of 16", name, first_byte);
  shared_offset(name, shared, 16, 128);
  const int pitch = map.swizzle_bytes == 16 ? map.row_bytes() : map.swizzle_bytes;
  s64 place[5] = {at[0], at[1], at[2], at[3], at[4]};
  for (int row = 0; row < map.rows(); ++row) {
    bool inside = true;
    u64 line = map.address;
    for (int axis = 1; axis < 5; ++axis) {
      const s64 index = place[axis] + (tap && axis < 4 ? tap[axis - 1] : 0);
      inside &= 0 <= index && index < map.sizes[axis];
      line += index * map.stride_bytes[axis - 1];
    }
    for (int column = 0; column < map.row_bytes(); column += 16) {
      const s64 byte = first_byte + column, left = inside && byte >= 0 ? line_bytes - byte : 0;
      const u32 address = swizzled(shared + row * pitch + column, map.swizzle_bytes);
      visit(shared_offset(name, address, 16, 16), line + byte, left < 0 ? 0 : left < 16 ? int(left) : 16);
    }
    if (tap) next_pixel(map, place); else next_row(map, at, place);
  }
}

void round_to_tf32(u32& bits) {
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  bits = (is_nan ? 0x7fffffff : bits + 0xfff + (bits >> 13 & 1)) & ~0x1fff;
}

void check_window(const EncodedMap& map, const int* at, const u16* tap, int axes) {
  const int most = (1 << 16 / axes) - 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (tap[axis] > most) fault("tma_load_im2col has tap %d on axis %c, and the limit is %d", tap[axis], "whd"[axis], most);
    if (map.lower[axis] <= at[axis + 1] && at[axis + 1] <= map.last_base(axis)) continue;
    fault("tma_load_im2col starts at %c = %d, outside the base pixels %d to %lld", "whd"[axis], at[axis + 1],
          map.lower[axis], map.last_base(axis));
  }
}

}  // namespace

void emulator::tma_load(u32 to, const TensorMap& opaque, const int* at, const u16* tap, int axes, u32 barrier,
                        bool multicast, u16 blocks) {
  const char* name = tap ? "tma_load_im2col" : "tma_load";
  const char* kinds[] = {"tiled", "im2col1", "im2col2", "im2col3"};
  const EncodedMap& map = open_map(name, opaque, kinds[axes]);
  if (tap) check_window(map, at, tap, axes);
  if (!multicast) blocks = 1 << self->block->rank;
  if (!blocks) fault("%s multicasts to no block", name);
  for (int rank = 0; blocks >> rank; ++rank) {
    if (!(blocks >> rank & 1)) continue;
    Block& block = block_of_rank(name, rank);
    Signal signal = {&block, &find_barrier(name, block, barrier), 0, map.rows() * map.row_bytes(), {}};
    for_chunks(name, map, at, tap, to, [&](u32 offset, u64 address, int bytes) {
      u8* chunk = claim_to_write(name, block, offset, 16, signal.claims);
      memset(chunk, 0, 16);
      if (!bytes) return;
      check_global(name, address, bytes, 16, false);
      memcpy(chunk, reinterpret_cast<const void*>(address), bytes);
      for (int i = 0; map.rounds_to_tf32 && i < 4; ++i) round_to_tf32(reinterpret_cast<u32*>(chunk)[i]);
    });
    send(static_cast<Signal&&>(signal));
  }
}

void tma_store(const TensorMap& map, const int (&at)[5], u32 from, u64) {
  const char* name = "tma_store";
  for (int coordinate : at) {
    if (coordinate < 0) fault("tma_store has the negative coordinate %d, which only a load may have", coordinate);
  }
  for_chunks(name, open_map(name, map, "tiled"), at, nullptr, from, [&](u32 offset, u64 address, int bytes) {
    const u8* chunk = claim_to_read(name, offset, 16, self->stores.claims);
    if (!bytes) return;
    // An H100 clips a line at the next multiple of 16 bytes, not at the tensor's edge.
    check_global(bytes < 16 ? "tma_store, which writes whole 16-byte pieces," : name, address, 16, 16, true);
    memcpy(reinterpret_cast<void*>(address), chunk, 16);
  });
}

void tma_store_commit() { self->stores.commit(); }
void emulator::tma_store_wait(int pending) { self->stores.wait(pending); }
void fence_async_proxy() { ++self->proxy_fences; }

}  // namespace gc
