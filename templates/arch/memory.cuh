// Plain accesses. Shared memory is dynamic and is named by its 32-bit address.
template <class To, class From>
GC_DEVICE To bit_cast(From from) { return __builtin_bit_cast(To, from); }

// The built-in type that moves T in the widest accesses that its alignment allows.
template <int kBytes> struct WordOf;
template <> struct WordOf<1> { using Type = u8; };
template <> struct WordOf<2> { using Type = u16; };
template <> struct WordOf<4> { using Type = u32; };
template <> struct WordOf<8> { using Type = uint2; };
template <> struct WordOf<16> { using Type = uint4; };
template <class T>
using Word = typename WordOf<alignof(T)>::Type;
template <class T>
struct Words {
  static constexpr int kCount = sizeof(T) / alignof(T);
  Word<T> at[kCount];
};

template <class T>
GC_DEVICE T load_global(const void* from) {
  Words<T> words;
#pragma unroll
  for (int i = 0; i < words.kCount; ++i) words.at[i] = static_cast<const Word<T>*>(from)[i];
  return bit_cast<T>(words);
}
template <class T>
GC_DEVICE void store_global(void* to, const T& value) {
  const Words<T> words = bit_cast<Words<T>>(value);
  // The intrinsic is the default store, but one that the compiler cannot take apart.
#pragma unroll
  for (int i = 0; i < words.kCount; ++i) __stwb(static_cast<Word<T>*>(to) + i, words.at[i]);
}
// Around a plain store the compiler would branch, and work out each address anew inside the branch.
template <class T>
GC_DEVICE void store_global_if(bool is_wanted, void* to, const T& value) {
  const Words<T> words = bit_cast<Words<T>>(value);
#pragma unroll
  for (int i = 0; i < words.kCount; ++i) {
    const Word<T> word = words.at[i], *at = static_cast<Word<T>*>(to) + i;
#define GC_STORE(operands, ...) \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global" operands "; }" ::"r"(int(is_wanted)), "l"(at), __VA_ARGS__ : "memory")
    if constexpr (alignof(T) == 16) GC_STORE(".v4.b32 [%1], {%2, %3, %4, %5}", "r"(word.x), "r"(word.y), "r"(word.z), "r"(word.w));
    if constexpr (alignof(T) == 8) GC_STORE(".v2.b32 [%1], {%2, %3}", "r"(word.x), "r"(word.y));
    if constexpr (alignof(T) == 4) GC_STORE(".b32 [%1], %2", "r"(word));
    if constexpr (alignof(T) == 2) GC_STORE(".b16 [%1], %2", "h"(word));
    if constexpr (alignof(T) == 1) GC_STORE(".b8 [%1], %2", "h"(u16(word)));
#undef GC_STORE
  }
}
GC_DEVICE void prefetch_to_l2(const void* from) { asm volatile("prefetch.global.L2 [%0];" ::"l"(from)); }

// The start of the block's shared memory, aligned to 1024 bytes.
GC_DEVICE u32 shared_base() {
  extern __shared__ __align__(1024) u8 shared[];
  return u32(__cvta_generic_to_shared(shared));
}
template <class T>
GC_DEVICE T load_shared(u32 from) { return load_global<T>(__cvta_shared_to_generic(from)); }
template <class T>
GC_DEVICE void store_shared(u32 to, const T& value) {
  const Words<T> words = bit_cast<Words<T>>(value);
#pragma unroll
  for (int i = 0; i < words.kCount; ++i) static_cast<Word<T>*>(__cvta_shared_to_generic(to))[i] = words.at[i];
}
