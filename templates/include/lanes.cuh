// Another lane's value, of any type.
template <class T>
GC_DEVICE T from_lane(const T& value, int lane) {
  struct Padded { T at[larger<int>(4 / sizeof(T), 1)]; };
  struct Bits { u32 words[sizeof(Padded) / 4]; };
  Bits bits = bit_cast<Bits>(Padded{value});
#pragma unroll
  for (u32& word : bits.words) word = shuffle(word, lane);
  return bit_cast<Padded>(bits).at[0];
}
