// The twin of templates/arch/memory.cuh.
#pragma once

#include "../host.hpp"

namespace gc {

namespace emulator {
void load_global(void* value, const void* from, int bytes, int alignment);
void store_global(void* to, const void* value, int bytes, int alignment);
void load_shared(void* value, u32 from, int bytes, int alignment);
void store_shared(u32 to, const void* value, int bytes, int alignment);
}  // namespace emulator

template <class To, class From>
__attribute__((always_inline)) inline To bit_cast(From from) { return __builtin_bit_cast(To, from); }

template <class T>
T load_global(const void* from) {
  T value;
  emulator::load_global(&value, from, sizeof(T), alignof(T));
  return value;
}
template <class T>
void store_global(void* to, const T& value) { emulator::store_global(to, &value, sizeof(T), alignof(T)); }
template <class T>
void store_global_if(bool is_wanted, void* to, const T& value) {
  if (is_wanted) store_global(to, value);
}
inline void prefetch_to_l2(const void*) {}

u32 shared_base();
template <class T>
T load_shared(u32 from) {
  T value;
  emulator::load_shared(&value, from, sizeof(T), alignof(T));
  return value;
}
template <class T>
void store_shared(u32 to, const T& value) { emulator::store_shared(to, &value, sizeof(T), alignof(T)); }

}  // namespace gc
