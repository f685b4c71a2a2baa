// What a warp multiplies, which is more than it stores if several divide each step along K.
constexpr int kWarpStrips = kWarpM / kStripStride, kWarpFragments = kWarpN / 8;
using WarpSums = Accumulator[kWarpStrips][kWarpFragments][4];
