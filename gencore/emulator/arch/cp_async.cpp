#include "cp_async.hpp"

#include "../machine/machine.hpp"

namespace gc {
using namespace emulator;

void emulator::copy_async(u32 to, const void* from, int bytes, int valid_bytes) {
  if (valid_bytes < 0 || valid_bytes > bytes) fault("copy_async of %d bytes has %d valid ones", bytes, valid_bytes);
  if (valid_bytes) check_global(__func__, u64(from), valid_bytes, bytes, false);
  const u32 offset = shared_offset(__func__, to, bytes, bytes);
  u8* data = claim_to_write(__func__, *self->block, offset, bytes, self->copies.claims);
  memset(data, 0, bytes);
  if (valid_bytes) memcpy(data, from, valid_bytes);
  for (int i = 0; i < bytes / 4; ++i) {  // To wgmma and TMA, these are plain writes.
    self->block->words[offset / 4 + i] = {Word::kIncoming, 0, u16(self->index + 1), self->proxy_fences};
  }
}

void copy_async_commit() { self->copies.commit(); }
void emulator::copy_async_wait(int pending) { self->copies.wait(pending); }

}  // namespace gc
