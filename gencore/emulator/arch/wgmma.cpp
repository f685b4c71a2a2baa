#include "wgmma.hpp"

#include "../machine/machine.hpp"
#include "../machine/numbers.hpp"

namespace gc {
using namespace emulator;

namespace {

constexpr u32 kUnfinished = 0x7fdead00;  // A NaN, or an unlikely integer.

// Reads `count` rows of A, or columns of B, from `first` on, into tile[k][row].
void read_operand(const WgmmaOperand& operand, int first, int count, u32* tile) {
  const u64 bits = operand.descriptor;
  const u32 start = (bits & 0x3fff) << 4, leading = (bits >> 16 & 0x3fff) << 4, stride = (bits >> 32 & 0x3fff) << 4;
  const int swizzle = bits >> 62 ? 256 >> (bits >> 62) : 16;
  if (bits >> 49 & 7) fault("wgmma has a descriptor with a base offset, which the emulator does not model");
  const int bytes = encoding_of(operand.format).bytes, per_chunk = 16 / bytes;

  const auto read_chunk = [&](u32 offset, u32* to, int step) {
    const u32 address = (self->block->base() & ~0x3ffff) | swizzled(start + offset, swizzle);
    const u8* chunk = claim_to_read("wgmma", shared_offset("wgmma", address, 16, 16), 16, self->warp->wgmmas.claims);
    for (int i = 0; i < per_chunk; ++i) to[i * step] = element_at(chunk, bytes, i);
  };
  if (operand.is_k_major) {
    for (int row = first; row < first + count; ++row) {
      for (int half = 0; half < 2; ++half) {
        read_chunk(row / 8 * stride + row % 8 * swizzle + half * (swizzle == 16 ? leading : 16),
                   tile + half * per_chunk * count + row - first, count);
      }
    }
  } else {
    const u32 row_step = swizzle == 16 ? stride : leading, k_step = swizzle == 16 ? leading : stride;
    for (int row = first; row < first + count; row += per_chunk) {
      const u32 offset = row * bytes / swizzle * row_step + row * bytes % swizzle;
      for (int k = 0; k < 2 * per_chunk; ++k) {
        read_chunk(offset + k / 8 * k_step + k % 8 * swizzle, tile + k * count + row - first, 1);
      }
    }
  }
}

struct WgmmaOperands {
  u32* d;
  u64 a, b;
  bool accumulate;
  const u32* a_registers;
};

// Takes the lanes' registers over, unless an unfinished wgmma has them already.
Accumulator& take_accumulator(Warp& warp, WgmmaOperands* const* lanes, int columns) {
  u32* const first = lanes[0]->d;
  for (Accumulator& held : warp.accumulators) {
    if (held.registers[0] == first && held.columns == columns) return held;
    if (held.registers[0] < first + columns / 2 && first < held.registers[0] + held.columns / 2) {
      fault("wgmma shares registers with an unfinished one of another shape");
    }
  }
  bool fenced = warp.has_fenced;
  for (u32* registers : warp.unfenced) fenced &= registers != first;
  if (!fenced) fault("wgmma takes registers that the thread has had since the last wgmma_fence");

  Accumulator& taken = warp.accumulators.emplace_back();
  taken.columns = columns;
  taken.sums = std::vector<u32>(columns * kRows);
  for (int lane = 0; lane < kLanes; ++lane) {
    u32* registers = taken.registers[lane] = lanes[lane]->d;
    for (int i = 0; i < columns / 2; ++i) {
      taken.sums[accumulator_index(lane, i)] = registers[i];
      registers[i] = kUnfinished;
    }
  }
  return taken;
}

void hand_back(const Accumulator& held) {
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int i = 0; i < held.columns / 2; ++i) {
      u32& value = held.registers[lane][i];
      if (value != kUnfinished) fault("lane %d changed accumulator %d of a wgmma before wgmma_wait", lane, i);
      value = held.sums[accumulator_index(lane, i)];
    }
  }
  self->warp->unfenced.push_back(held.registers[0]);
}

}  // namespace

// Each warp of the warpgroup computes its own 16 rows.
void emulator::wgmma(void* d, int columns, WgmmaOperand a, WgmmaOperand b, bool accumulate) {
  const WgmmaOperands mine = {static_cast<u32*>(d), a.descriptor, b.descriptor, accumulate, a.registers};
  warp_call("wgmma", mine, [&](auto lanes) {
    if ((self->index | 127) >= machine->job.threads) fault("wgmma needs a whole warpgroup of 128 threads");
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lanes[lane]->a == mine.a && lanes[lane]->b == mine.b && lanes[lane]->accumulate == accumulate) continue;
      fault("wgmma has other operands in lane %d", lane);
    }
    Accumulator& held = take_accumulator(*self->warp, lanes, columns);
    held.last_group = self->warp->wgmmas.committed;
    if (!accumulate) memset(held.sums.data(), 0, held.sums.size() * sizeof(u32));
    static u32 a_tile[kDepthBytes * kRows], b_tile[kDepthBytes * kMaxColumns];
    if (!a.registers) read_operand(a, self->index / kLanes % 4 * kRows, kRows, a_tile);
    for (int lane = 0; a.registers && lane < kLanes; ++lane) read_fragment(a.format, lane, lanes[lane]->a_registers, kRows, a_tile);
    read_operand(b, 0, columns, b_tile);
    multiply(a.format, b.format, columns, a_tile, b_tile, held.sums.data());
  });
}

void wgmma_fence() {
  if (!gather_warp(__func__, nullptr)) return;
  self->warp->has_fenced = true;
  self->warp->unfenced.clear();
}

void wgmma_commit() {
  if (gather_warp(__func__, nullptr)) self->warp->wgmmas.commit();
}

void emulator::wgmma_wait(int pending) {
  Warp& warp = *self->warp;
  if (int(warp.wgmmas.ends.size()) > pending) dawdle();
  if (!gather_warp(__func__, nullptr)) return;
  warp.wgmmas.finish(*self->block, pending);
  warp.accumulators.remove_if([&](const Accumulator& held) {
    const bool finished = held.last_group < warp.wgmmas.committed - pending;
    if (finished) hand_back(held);
    return finished;
  });
}

}  // namespace gc
