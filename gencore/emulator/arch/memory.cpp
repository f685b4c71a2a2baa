#include "memory.hpp"

#include "../machine/machine.hpp"

namespace gc {
using namespace emulator;

void emulator::load_global(void* value, const void* from, int bytes, int alignment) {
  check_global("load_global", u64(from), bytes, alignment, false);
  memcpy(value, from, bytes);
}

void emulator::store_global(void* to, const void* value, int bytes, int alignment) {
  check_global("store_global", u64(to), bytes, alignment, true);
  memcpy(to, value, bytes);
}

u32 shared_base() { return self->block->base(); }

void emulator::load_shared(void* value, u32 from, int bytes, int alignment) {
  const char* name = "load_shared";
  memcpy(value, read_shared(name, shared_offset(name, from, bytes, alignment), bytes), bytes);
}

void emulator::store_shared(u32 to, const void* value, int bytes, int alignment) {
  const char* name = "store_shared";
  memcpy(write_shared(name, shared_offset(name, to, bytes, alignment), bytes), value, bytes);
}

}  // namespace gc
