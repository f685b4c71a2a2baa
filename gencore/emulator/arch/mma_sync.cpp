#include "mma_sync.hpp"

#include "../machine/machine.hpp"
#include "../machine/numbers.hpp"

namespace gc {
using namespace emulator;

void emulator::mma_sync(Format format, void* d, const u32* a, const u32* b) {
  struct Operands { u32* d; const u32 *a, *b; };
  warp_call("mma_sync", Operands{static_cast<u32*>(d), a, b}, [&](auto lanes) {
    u32 a_tile[kDepthBytes * kRows], b_tile[kDepthBytes * 8], d_tile[8 * kRows];
    for (int lane = 0; lane < kLanes; ++lane) {
      const Operands& own = *lanes[lane];
      read_fragment(format, lane, own.a, kRows, a_tile);
      read_fragment(format, lane, own.b, 8, b_tile);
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
