// What `pack` noticed in float32 operands. Each of its blocks leaves one byte of these bits; the
// last two are doubled for the second operand.
enum Finding : u32 {
  kUnsplittable = 1,  // Not finite, so large that products may overflow, or not the sum of its parts.
  kNonZero = 2,
  kOrdinary = 8,  // Large enough that products of such values keep their low parts.
  kFindingsEnd = 32,
};
