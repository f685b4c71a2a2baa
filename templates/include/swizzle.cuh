// Where byte `offset` of a 1024-aligned run of kLineBytes-wide lines lives, as TMA and wgmma lay
// it out: the 16-byte pieces of a line are permuted so that a column of them spans every bank.
template <int kLineBytes>
GC_DEVICE u32 swizzle(u32 offset) { return offset ^ (offset >> 3 & (kLineBytes - 16)); }
