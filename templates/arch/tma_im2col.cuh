// A column of pixels of a five-axis im2col map, from base pixel `at` (channel, w, h, d, image) on,
// each read at `tap` (w, h, d) from its base. It signals as tma_load does.
template <bool kMulticast>
GC_DEVICE void tma_load_im2col(u32 to, const TensorMap& map, const int (&at)[5], const u16 (&tap)[3],
                               u32 barrier, u16 blocks) {
  if constexpr (kMulticast) {
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3, %4, %5, %6}], [%7], {%8, %9, %10}, %11;"
                 ::"r"(to), "l"(&map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]),
                 "r"(barrier), "h"(tap[0]), "h"(tap[1]), "h"(tap[2]), "h"(blocks) : "memory");
  } else {
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4, %5, %6}], [%7], {%8, %9, %10};"
                 ::"r"(to), "l"(&map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]),
                 "r"(barrier), "h"(tap[0]), "h"(tap[1]), "h"(tap[2]) : "memory");
  }
}
