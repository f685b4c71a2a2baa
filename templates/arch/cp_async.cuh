// Asynchronous copies of 4, 8 or 16 bytes. Only `valid_bytes` are read; the rest is zero-filled.
template <int kBytes>
GC_DEVICE void copy_async(u32 to, const void* from, int valid_bytes) {
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                 ::"r"(to), "l"(from), "r"(valid_bytes) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %3, %2;"
                 ::"r"(to), "l"(from), "r"(valid_bytes), "n"(kBytes) : "memory");
  }
}
GC_DEVICE void copy_async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
// Returns once all but this thread's last kPending groups have landed.
template <int kPending>
GC_DEVICE void copy_async_wait() { asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory"); }

// Hides how an address was made, so that the compiler adds later offsets to it as it is.
GC_DEVICE u32 opaque(u32 address) {
  asm("" : "+r"(address));
  return address;
}
template <class T>
GC_DEVICE const T* opaque(const T* address) {
  asm("" : "+l"(address));
  return address;
}
