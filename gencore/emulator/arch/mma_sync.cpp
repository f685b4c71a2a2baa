#include "mma_sync.hpp"

#include "../machine/machine.hpp"
#include "../machine/numbers.hpp"

namespace gc {
using namespace emulator;

// Lane l holds word l % 4 of K. Register i of a is row l / 4 + 8 * (i % 2), 16 * (i / 2) bytes
// deeper. Register i of b is column l / 4, 16 * i bytes deeper.
void emulator::mma_sync(Format format, void* d, const u32* a, const u32* b) {
  struct Operands { u32* d; const u32 *a, *b; };
  warp_call("mma_sync", Operands{static_cast<u32*>(d), a, b}, [&](auto lanes) {
    const int bytes = encoding_of(format).bytes, per_word = 4 / bytes;
    u32 a_tile[kDepthBytes * kRows], b_tile[kDepthBytes * 8], d_tile[8 * kRows];
    for (int lane = 0; lane < kLanes; ++lane) {
      const Operands& own = *lanes[lane];
      for (int half = 0; half < 2; ++half) {
        for (int i = 0; i < per_word; ++i) {
          const int k = (4 * half + lane % 4) * per_word + i;
          a_tile[k * kRows + lane / 4] = element_at(own.a + 2 * half, bytes, i);
          a_tile[k * kRows + lane / 4 + 8] = element_at(own.a + 2 * half + 1, bytes, i);
          b_tile[k * 8 + lane / 4] = element_at(own.b + half, bytes, i);
        }
      }
      for (int i = 0; i < 4; ++i) d_tile[accumulator_index(lane, i)] = own.d[i];
    }
    multiply(format, format, 8, a_tile, b_tile, d_tile);
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int i = 0; i < 4; ++i) lanes[lane]->d[i] = d_tile[accumulator_index(lane, i)];
    }
  });
}

// float64 is a chain of fused multiply-adds, in the order of K.
void mma_sync(f64 (&d)[4], const f64 (&a)[4], const f64 (&b)[2]) {
  struct Operands { f64* d; const f64 *a, *b; };
  warp_call("mma_sync of float64", Operands{d, a, b}, [](auto lanes) {
    for (int lane = 0; lane < kLanes; ++lane) {
      for (int i = 0; i < 4; ++i) {
        const int column = lane % 4 * 2 + i % 2;
        f64& sum = lanes[lane]->d[i];
        for (int k = 0; k < 8; ++k) {
          sum = fma(lanes[lane / 4 * 4 + k % 4]->a[k / 4 * 2 + i / 2], lanes[column * 4 + k % 4]->b[k / 4], sum);
        }
      }
    }
  });
}

}  // namespace gc
