// The twin of templates/arch/wgmma.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
struct WgmmaOperand {
  u64 descriptor;
  Format format;
  bool is_k_major;
  const u32* registers = nullptr;  // In place of the descriptor.
};
void wgmma(void* d, int columns, WgmmaOperand a, WgmmaOperand b, bool accumulate);
void wgmma_wait(int pending);
}  // namespace emulator

template <class A, class B, int kN, bool kAIsKMajor, bool kBIsKMajor>
struct Wgmma {
  static_assert(kN % 8 == 0 && kN <= 256 && sizeof(A) == sizeof(B));
  static_assert(sizeof(A) == 2 || (kAIsKMajor && kBIsKMajor), "only 16-bit operands can be MN-major");

  template <class Accumulator>
  static void issue(Accumulator (&d)[kN / 8][4], u64 a, u64 b, bool accumulate) {
    using namespace emulator;
    wgmma(d, kN, {a, kFormat<A>, kAIsKMajor}, {b, kFormat<B>, kBIsKMajor}, accumulate);
  }
  template <class Accumulator>
  static void issue(Accumulator (&d)[kN / 8][4], const u32 (&a)[4], u64 b, bool accumulate) {
    using namespace emulator;
    wgmma(d, kN, {0, kFormat<A>, true, a}, {b, kFormat<B>, kBIsKMajor}, accumulate);
  }
};

void wgmma_fence();
void wgmma_commit();
template <int kPending>
void wgmma_wait() { emulator::wgmma_wait(kPending); }

}  // namespace gc
