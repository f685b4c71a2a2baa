GC_DEVICE void split(const Params& params, u32 thread) {
  // A buffer is free once the stage before last has been released.
  Ring<kStages> ring, released = {kStages - 2, 1};
  for_each_work<1>(params, [&](const Work& work, bool) {
#pragma unroll 1
    for (int step = 0; step < work.steps; ++step, ring.advance(), released.advance()) {
      barrier_wait(full_barrier(ring.stage), ring.parity);
      barrier_wait(empty_barrier(released.stage), released.parity);
      Planes::fill(ring, thread, conjugated(params, work, step));
    }
  });
}
