#include "matrices.hpp"

#include "../machine/machine.hpp"

namespace gc {
using namespace emulator;

namespace {

struct MatrixOperands {
  u16* halves;  // Of the lane's four registers.
  u32 row_offset;
};

// The register half that holds element i of the row that `lane` names.
u16& matrix_element(MatrixOperands* const* lanes, int lane, int i, bool transpose) {
  const int row = transpose ? i : lane % 8, column = transpose ? lane % 8 : i;
  return lanes[4 * row + column / 2]->halves[lane / 8 * 2 + column % 2];
}

}  // namespace

void emulator::load_matrices(u32* to, u32 row, bool transpose) {
  const char* name = "load_matrices";
  warp_call(name, MatrixOperands{(u16*)to, shared_offset(name, row, 16, 16)}, [&](auto lanes) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const u16* data = (const u16*)read_shared(name, lanes[lane]->row_offset, 16);
      for (int i = 0; i < 8; ++i) matrix_element(lanes, lane, i, transpose) = data[i];
    }
  });
}

void emulator::store_matrices(u32 row, const u32* from, bool transpose) {
  const char* name = "store_matrices";
  const u32 offset = shared_offset(name, row, 16, 16);
  write_shared(name, offset, 16);  // Each lane answers for the row that it names.
  warp_call(name, MatrixOperands{(u16*)from, offset}, [&](auto lanes) {
    for (int lane = 0; lane < kLanes; ++lane) {
      u16* data = (u16*)&self->block->shared[lanes[lane]->row_offset];
      for (int i = 0; i < 8; ++i) data[i] = matrix_element(lanes, lane, i, transpose);
    }
  });
}

}  // namespace gc
