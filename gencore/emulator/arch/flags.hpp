// The twin of templates/arch/flags.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

void raise_flag(s64* flag, s64 value);
void wait_for_flag(const s64* flag, s64 value);

}  // namespace gc
