#include "flags.hpp"

#include "../machine/machine.hpp"

namespace gc {
using namespace emulator;

void raise_flag(s64* flag, s64 value) {
  check_global(__func__, u64(flag), sizeof value, sizeof value, true);
  if (*flag == value) fault("raise_flag finds the flag raised already, so a reader may not have waited");
  *flag = value;
  wake(machine->flag_waiters);
}

void wait_for_flag(const s64* flag, s64 value) {
  check_global(__func__, u64(flag), sizeof value, sizeof value, false);
  while (*flag != value) sleep_on(machine->flag_waiters, __func__);
}

}  // namespace gc
