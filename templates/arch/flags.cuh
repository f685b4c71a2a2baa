// Flags in global memory, by which one block tells another that its earlier stores can be read.
GC_DEVICE void raise_flag(s64* flag, s64 value) {
  asm volatile("st.release.gpu.global.b64 [%0], %1;" ::"l"(flag), "l"(value) : "memory");
}
GC_DEVICE void wait_for_flag(const s64* flag, s64 value) {
  s64 seen;
  do {
    asm volatile("ld.acquire.gpu.global.b64 %0, [%1];" : "=l"(seen) : "l"(flag) : "memory");
  } while (seen != value);
}
