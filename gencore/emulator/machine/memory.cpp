// Bounds, alignment and hazards of global and shared memory.
#include "machine.hpp"

namespace gc::emulator {
namespace {

// Whether the bytes belong to elements of the view, and not to the gaps between its rows.
bool holds_elements(const Region& region, u64 offset, int bytes) {
  for (int i = 0; i < region.axis_count; ++i) {
    if (offset / region.axes[i].stride_bytes >= region.axes[i].size) return false;
    offset %= region.axes[i].stride_bytes;
  }
  return offset + bytes <= region.run_bytes;
}

[[noreturn]] void report_stray(const char* name, u64 address, int bytes, bool writes) {
  const Job& job = machine->job;
  const Region* nearest = nullptr;
  u64 least = ~0ull;
  for (const Region* region = job.regions; region < job.regions + job.region_count; ++region) {
    const u64 distance = address < region->begin ? region->begin - address
                         : address < region->end ? 0 : address - region->end + 1;
    if (distance < least) nearest = region, least = distance;
  }
  if (!nearest) fault("%s is out of bounds: the launch has no arrays", name);
  fault("%s is out of bounds: it %s %d bytes at offset %lld of `%s`, which spans %llu bytes%s", name,
        writes ? "writes" : "reads", bytes, s64(address - nearest->begin), nearest->name,
        nearest->end - nearest->begin,
        !writes ? "" : !nearest->written ? " and is read-only" : least ? "" : " but has no element there");
}

template <class Visit>
void for_words(Block& block, u32 offset, int bytes, Visit visit) {
  for (u32 i = offset / 4; i <= (offset + bytes - 1) / 4; ++i) visit(block.words[i]);
}

[[noreturn]] void report_hazard(const char* name, const char* verb, const Block& block, const Word& word) {
  fault("%s %s shared memory at offset %td of block %d, %s", name, verb, 4 * (&word - block.words.data()),
        block.index,
        word.state == Word::kBarrier ? "which holds an mbarrier"
        : word.state == Word::kIncoming ? "where a copy may not have landed yet; a wait is missing"
        : "which a wgmma or tma_store may still be reading; a wait is missing");
}

}  // namespace

void check_global(const char* name, u64 address, int bytes, int alignment, bool writes) {
  if (!self->block->follows_earlier_kernels) {
    fault("%s touches global memory before wait_for_earlier_kernels", name);
  }
  if (address & (alignment - 1)) {
    fault("%s is misaligned: it needs a multiple of %d bytes, and is %llu past one", name, alignment,
          address % alignment);
  }
  machine->progress += writes;
  const Job& job = machine->job;
  for (const Region* region = job.regions; region < job.regions + job.region_count; ++region) {
    if (address < region->begin || address >= region->end || address + bytes > region->end) continue;
    if (!writes || (region->written && holds_elements(*region, address - region->begin, bytes))) return;
  }
  report_stray(name, address, bytes, writes);
}

u32 shared_offset(const char* name, u32 address, int bytes, int alignment) {
  const u32 offset = address - self->block->base();
  if (u64(offset) + bytes > u64(machine->job.shared_bytes)) {
    fault("%s is out of bounds: %d bytes at offset %d of %d bytes of shared memory", name, bytes,
          int(offset), machine->job.shared_bytes);
  }
  if (offset & (alignment - 1)) {
    fault("%s is misaligned: shared memory offset %u is no multiple of %d", name, offset, alignment);
  }
  return offset;
}

const u8* read_shared(const char* name, u32 offset, int bytes) {
  Block& block = *self->block;
  for_words(block, offset, bytes, [&](Word& word) {
    if (word.state) report_hazard(name, "reads", block, word);
  });
  return &block.shared[offset];
}

u8* write_shared(const char* name, u32 offset, int bytes) {
  Block& block = *self->block;
  for_words(block, offset, bytes, [&](Word& word) {
    if (word.state || word.readers) report_hazard(name, "writes", block, word);
    word.writer = self->index + 1;
    word.proxy_fences = self->proxy_fences;
  });
  return &block.shared[offset];
}

const u8* claim_to_read(const char* name, u32 offset, int bytes, Claims& claims) {
  Block& block = *self->block;
  for_words(block, offset, bytes, [&](Word& word) {
    if (word.state) report_hazard(name, "reads", block, word);
    if (word.writer && block.threads[word.writer - 1].proxy_fences == word.proxy_fences) {
      fault("%s reads shared memory at offset %u, which thread %d wrote with no fence_async_proxy since",
            name, offset, word.writer - 1);
    }
    word.writer = 0;
    ++word.readers;
  });
  claims.push_back({offset, u16(bytes), false});
  return &block.shared[offset];
}

u8* claim_to_write(const char* name, Block& block, u32 offset, int bytes, Claims& claims) {
  for_words(block, offset, bytes, [&](Word& word) {
    if (word.state || word.readers) report_hazard(name, "writes", block, word);
    word = {Word::kIncoming, 0, 0, 0};
  });
  claims.push_back({offset, u16(bytes), true});
  return &block.shared[offset];
}

void release(Block& block, const Claim* claims, int count) {
  for (const Claim* claim = claims; claim < claims + count; ++claim) {
    for_words(block, claim->offset, claim->bytes, [&](Word& word) {
      if (claim->writes) word.state = Word::kPlain; else --word.readers;
    });
  }
}

void Groups::commit() {
  ends.push_back(claims.size());
  ++committed;
  if (completes_at_once()) finish(*self->block, 0);
}

void Groups::finish(Block& block, int pending) {
  const int groups = int(ends.size()) - pending;
  if (groups <= 0) return;
  const int count = ends[groups - 1];
  release(block, claims.data(), count);
  claims.erase(claims.begin(), claims.begin() + count);
  ends.erase(ends.begin(), ends.begin() + groups);
  for (int& end : ends) end -= count;
}

void Groups::wait(int pending) {
  if (int(ends.size()) > pending) dawdle();
  finish(*self->block, pending);
}

}  // namespace gc::emulator
