// The twin of templates/arch/matrices.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
void load_matrices(u32* to, u32 row, bool transpose);
void store_matrices(u32 row, const u32* from, bool transpose);
}  // namespace emulator

template <bool kTranspose>
void load_matrices(u32 (&to)[4], u32 row) { emulator::load_matrices(to, row, kTranspose); }
template <bool kTranspose>
void store_matrices(u32 row, const u32 (&from)[4]) { emulator::store_matrices(row, from, kTranspose); }

}  // namespace gc
