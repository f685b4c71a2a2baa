// Fibers: a stack for each emulated thread, and a switch that saves only what the ABI demands.
#include <sys/mman.h>

#include "machine.hpp"

#if defined(__x86_64__)
constexpr int kFrameWords = 8, kReturnWord = 6;
asm(R"(
  .pushsection .text
  .globl gencore_switch_fiber
  .hidden gencore_switch_fiber
gencore_switch_fiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");
#elif defined(__aarch64__)
constexpr int kFrameWords = 20, kReturnWord = 11;
asm(R"(
  .pushsection .text
  .balign 4
  .globl gencore_switch_fiber
  .hidden gencore_switch_fiber
gencore_switch_fiber:
  sub sp, sp, #160
  stp x19, x20, [sp, #0];  stp x21, x22, [sp, #16]; stp x23, x24, [sp, #32]
  stp x25, x26, [sp, #48]; stp x27, x28, [sp, #64]; stp x29, x30, [sp, #80]
  stp d8, d9, [sp, #96];   stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp x19, x20, [sp, #0];  ldp x21, x22, [sp, #16]; ldp x23, x24, [sp, #32]
  ldp x25, x26, [sp, #48]; ldp x27, x28, [sp, #64]; ldp x29, x30, [sp, #80]
  ldp d8, d9, [sp, #96];   ldp d10, d11, [sp, #112]
  ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]
  add sp, sp, #160
  ret
  .popsection
)");
#else
#error "The emulator runs on x86-64 and AArch64."
#endif

namespace gc::emulator {

// Returns a stack pointer that starts `body` when it is switched to. Stacks are kept for reuse.
void* new_fiber(int stack, void (*body)()) {
  constexpr int kStackBytes = 256 << 10, kGuardBytes = 64 << 10;
  static std::vector<u8*> tops;
  while (int(tops.size()) <= stack) {
    void* memory = mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory, kGuardBytes, PROT_NONE)) {
      fault("The host has no memory for more than %zu threads' stacks", tops.size());
    }
    // Staggered, so that the lanes of a warp do not compete for the same cache sets.
    tops.push_back(static_cast<u8*>(memory) + kGuardBytes + kStackBytes - tops.size() % 64 * 320);
  }
  void** frame = reinterpret_cast<void**>(tops[stack]) - kFrameWords;
  memset(frame, 0, kFrameWords * sizeof(void*));
  frame[kReturnWord] = reinterpret_cast<void*>(body);
  return frame;
}

}  // namespace gc::emulator
