// d += a * b on one warp's tensor core: a 16x8 tile, 32 bytes of K deep.
template <class T, class Accumulator>
GC_DEVICE void mma_sync(Accumulator (&d)[4], const u32 (&a)[4], const u32 (&b)[2]);

#define GC_MMA_SYNC(T, Accumulator, constraint, shape_and_types)                                \
  template <>                                                                                   \
  GC_DEVICE void mma_sync<T>(Accumulator (&d)[4], const u32 (&a)[4], const u32 (&b)[2]) {       \
    asm("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "   \
        "{%0, %1, %2, %3};"                                                                     \
        : constraint(d[0]), constraint(d[1]), constraint(d[2]), constraint(d[3])                \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));                    \
  }
GC_MMA_SYNC(f16, f32, "+f", "m16n8k16.row.col.f32.f16.f16.f32")
GC_MMA_SYNC(bf16, f32, "+f", "m16n8k16.row.col.f32.bf16.bf16.f32")
GC_MMA_SYNC(tf32, f32, "+f", "m16n8k8.row.col.f32.tf32.tf32.f32")
GC_MMA_SYNC(s8, s32, "+r", "m16n8k32.row.col.s32.s8.s8.s32")
#undef GC_MMA_SYNC

// The same for float64, 8 elements of K deep, with the fragments of m16n8k8.
GC_DEVICE void mma_sync(f64 (&d)[4], const f64 (&a)[4], const f64 (&b)[2]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1]) : "d"(a[i]), "d"(b[i / 2]));
  }
#endif
}
