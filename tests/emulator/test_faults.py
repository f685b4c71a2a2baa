"""Each misuse of a primitive is reported, and leaves the emulator fit for the next launch."""

from dataclasses import replace

import pytest
from probes.harness import IN, OUT, Probe, Spec, run

from gencore import DeviceError
from gencore.core.dtypes import S8
from gencore.core.tensor import View
from gencore.emulator import Emulator
from gencore.kernel.tensor_map import Im2col, TensorMap

# What thread 0 of block 0 does, with a barrier that takes one arrival, and the report that follows.
ALONE = {
    "load_global<u32>(params.in + 1024)": "reads 4 bytes at offset 1024 of `(in|map)`, which spans",
    "load_global<u32>(params.in - 4)": "load_global is out of bounds",
    "load_global<Chunk>(params.in + 8)": "needs a multiple of 16 bytes, and is 8 past",
    "store_global(params.out + 256, 1)": "store_global is out of bounds",
    "store_global((s8*)params.in, 1)": "writes 4 bytes at offset 0 .* is read-only",
    "load_shared<u32>(tile + 4094)": "4 bytes at offset 4094 of 4096",
    "store_shared(tile - 4, 1)": "at offset -4 of 4096",
    "store_shared(tile + 2, 1)": "offset 2 is no multiple of 4",
    "store_shared(barrier, 1)": "holds an mbarrier",
    "copy_async<16>(tile, params.in + 1024, 1)": "copy_async is out of bounds",
    "copy_async<8>(tile, params.in + 4, 8)": "copy_async is misaligned",
    "copy_async<4>(tile, params.in, 8)": "has 8 valid",
    "copy_async<4>(tile, params.in, 4); copy_async_wait<0>(); load_shared<u32>(tile)": "landed",
    "copy_async<4>(tile, params.in, 4); copy_async_commit(); copy_async_wait<1>(); "
    "load_shared<u32>(tile)": "not have landed",
    "barrier_arrive(barrier + 8)": "may not be initialised",
    "barrier_init(barrier + 8, 0)": "arrivals, not 0",
    "barrier_wait(barrier, 2)": "parity 0 or 1, not 2",
    "barrier_arrive_expecting(barrier, 16); barrier_arrive(barrier)": "more than its 1 arrivals",
    "barrier_arrive(barrier); barrier_arrive(barrier)": "ends phase 1 before any thread has waited",
    "barrier_arrive_expecting(barrier, 1 << 20)": "counts 1048576 bytes",
    "barrier_arrive_at(barrier, 2)": "names block 2 of a cluster of 2",
    "barrier_arrive_at(barrier, 1)": "block 1, which has exited|exits while another block's",
    "barrier_wait(barrier, 0)": (
        r"Deadlock.*\n  block 0, thread 0: barrier_wait on the mbarrier at offset 4080, "
        r"whose phase 0 lacks 1 of 1 arrivals and 0 bytes\n  block 0, threads 1-127: exited"
    ),
    "barrier_arrive_expecting(barrier, 512); load(tile, 0); barrier_wait(barrier, 0)": "256 bytes",
    "barrier_arrive_expecting(barrier, 256); load(tile, 0); barrier_wait(barrier, 1); "
    "load_shared<u32>(tile)": "not have landed",
    "load(tile, 0)": "exits while a copy",
    "load(tile + 64, 0)": "no multiple of 128",
    "load(tile, 3)": "starts 3 bytes into a line",
    "load(tile + 4096, 0)": "tma_load is out of bounds",
    "tma_load<true>(tile, params.map, {}, barrier, 4)": "names block 2",
    "tma_load_im2col<false>(tile, params.map, {0, 0, 0}, {0}, barrier, 0)": "map that is im2col",
    "tma_store(params.map, {}, tile)": "tma_store is out of bounds.* read-only",
    "tma_store(params.map, {0, -1}, tile)": "negative coordinate -1",
    "store_shared(tile, 1); store_nothing()": "thread 0 wrote with no fence_async_proxy",
    "fence_async_proxy(); store_shared(tile, 1); store_nothing()": "no fence_async_proxy",
    "store_nothing(); store_shared(tile, 1)": "may still be reading",
    "store_nothing()": "call tma_store_wait first",
    "sync_warp()": "thread 0: sync_warp\n  block 0, threads 1-127: exited",
    "*(volatile int*)u64(params.settings[1]) = 1": "wild pointer",
    "output(params, 0, recurse(params.settings[1]))": "overflows its stack",
}
# What every thread does.
TOGETHER = {
    "if (thread == 5) shuffle(1, 0); else sync_warp()": "while other lanes of its warp are at",
    "if (thread < 32) sync_block(); else sync_cluster()": "threads 0-31: sync_block",
    "if (thread == 0) barrier_init(tile, 256); sync_block(); barrier_arrive_at(tile, 1)": (
        "barrier_init and then sync_cluster"
    ),
    "u32 r[4]; load_matrices<false>(r, tile + 8)": "load_matrices is misaligned",
    "u32 r[4] = {}; store_matrices<false>(tile + 4096, r)": "store_matrices is out of bounds",
    "shrink_registers<20>()": "not 20",
    "shrink_registers<40>(); if (thread < 32) grow_registers<264>()": "not 264",
    "multiply(0)": "since the last wgmma_fence",
    "wgmma_fence(); multiply(0); wgmma_wait<0>(); multiply(0)": "since the last wgmma_fence",
    "wgmma_fence(); multiply(0)": "exits with no wgmma_wait",
    "wgmma_fence(); multiply(0); wgmma_wait<1>()": "exits with no wgmma_wait",
    "wgmma_fence(); multiply(0); d[0][2] = 0; wgmma_wait<0>()": "changed accumulator 2",
    "wgmma_fence(); multiply(0); store_shared(tile, 1)": "may still be reading",
    "wgmma_fence(); multiply(4096)": "wgmma is out of bounds",
    "wgmma_fence(); multiply(thread % 2 * 128)": "other operands in lane",
    "store_shared(tile, 1); sync_block(); wgmma_fence(); multiply(0)": "no fence_async_proxy",
}
ENDLESS = {
    "for (volatile int i = 0; i == 0;) {}": "loops without ever waiting",
    "for (;;) sync_block()": "seems to loop for ever",
}
BEHAVIOURS = {
    "unwritten": "output(params, 0, load_shared<u32>(tile))",
    "unfinished": "wgmma_fence(); multiply(0); output(params, 0, d[0][0]); wgmma_wait<0>()",
    "last writer": "output(params, 0, thread)",
    "gap": "if (thread == 0) output(params, params.settings[1], u8(1))",
    "copy unawaited": (
        "if (thread == 0) { copy_async<4>(tile, params.in, 4); copy_async_commit(); "
        "output(params, 0, load_shared<u32>(tile)); }"
    ),
    "im2col": (
        "if (thread == 0) tma_load_im2col<false>(tile, params.map, "
        "{0, params.settings[1], 0, 0, 0}, {u16(params.settings[2]), 0, 0}, barrier, 0)"
    ),
}
CODES = [*ALONE, *TOGETHER, *ENDLESS, *BEHAVIOURS.values()]
CASES = "\n".join(
    f"case {i}: {'if (alone)' if code in ALONE else ''} {{ {code}; }} break;"
    for i, code in enumerate(CODES)
)
BODY = (
    """
int recurse(int n) { volatile int kept[64] = {n}; return n < 0 ? 0 : recurse(n + 1) + kept[0]; }
GC_DEVICE void probe(const Params& params) {
  const int thread = thread_index();
  const bool alone = thread == 0 && block_index() == 0;
  const u32 tile = shared_base(), barrier = tile + 4080;
  f32 d[1][4] = {};
  const auto load = [&](u32 to, int at) { tma_load<false>(to, params.map, {at}, barrier, 0); };
  const auto store_nothing = [&] { tma_store(params.map, {0, 99}, tile); tma_store_commit(); };
  const auto multiply = [&](int offset) {
    const u64 descriptor = (tile + offset & 0x3ffff) >> 4;
    Wgmma<f16, f16, 8, true, true>::issue(d, descriptor, descriptor, true);
    wgmma_commit();
  };
  if (thread == 0) barrier_init(barrier, 1);
  sync_cluster();
  switch (params.settings[0]) {"""
    + CASES
    + "}}"
)
SPEC = Spec("misuse", BODY, threads=128, cluster_blocks=2, shared_bytes=4096)
MAP = TensorMap(View(IN, S8, (1, 1, 1, 16, 64), (0, 0, 0, 64, 1)), (1, 1, 1, 4, 64), 16)


def launch(code, *settings, device=None, **changes):
    probe = Probe(SPEC, bytes(1024), 256, (CODES.index(code), *settings), MAP)
    return run(replace(probe, **changes), device or Emulator())


@pytest.mark.parametrize(("code", "report"), [*ALONE.items(), *TOGETHER.items()])
def test_a_misuse_is_reported_whatever_the_seed(code, report):
    for seed in range(4):
        with pytest.raises(DeviceError, match=rf"(?s)^misuse failed .*seed={seed}.*({report})"):
            launch(code, device=Emulator(seed=seed))
    assert launch(BEHAVIOURS["gap"])[0] == 1


@pytest.mark.parametrize(("code", "report"), ENDLESS.items())
def test_an_endless_loop_is_stopped(code, report):
    with pytest.raises(DeviceError, match=report):
        launch(code, device=Emulator(patience_s=0.2))


def test_growing_by_more_registers_than_were_given_up_is_a_deadlock():
    body = """GC_DEVICE void probe(const Params&) {
      if (thread_index() < 128) shrink_registers<48>(); else grow_registers<232>();
    }"""
    with pytest.raises(DeviceError, match="grow_registers, with too few to spare"):
        run(Probe(Spec("greedy", body, threads=384), b"", 16), Emulator())


@pytest.mark.parametrize("what", ["unwritten", "unfinished"])
def test_unwritten_shared_memory_and_unfinished_sums_read_as_nan(what):
    value = launch(BEHAVIOURS[what]).view("f4")[0]
    assert value != value


def test_the_seed_alone_decides_the_order_of_threads():
    def last_writers():
        return [launch(BEHAVIOURS["last writer"], device=Emulator(seed=s))[0] for s in range(40)]

    writers = last_writers()
    assert writers == last_writers()
    assert len({thread // 32 for thread in writers}) == 4
    assert len({thread % 32 for thread in writers}) > 8


def test_completion_decides_whether_an_unawaited_copy_has_landed():
    def lands(completion, seed):
        try:
            device = Emulator(seed=seed, completion=completion)
            return launch(BEHAVIOURS["copy unawaited"], device=device)[0] == 0
        except DeviceError:
            return False

    outcomes = {c: {lands(c, seed) for seed in range(100)} for c in ("late", "early", "random")}
    assert outcomes == {"late": {False}, "early": {True}, "random": {False, True}}


def test_a_store_between_the_rows_of_a_view_is_refused():
    rows = View(OUT, S8, (4, 10), (16, 1))
    assert launch(BEHAVIOURS["gap"], 25, written=rows)[25] == 1
    with pytest.raises(DeviceError, match=r"offset 26 of `out`.* has no element there"):
        launch(BEHAVIOURS["gap"], 26, written=rows)


@pytest.mark.parametrize(
    ("settings", "report"), [((16, 0), "w = 16, outside the base pixels 0 to 15"), ((0, 32), "32")]
)
def test_an_im2col_load_outside_its_window_is_refused(settings, report):
    window = replace(MAP, box=(4, 64), im2col=Im2col((0, 0, 0), (0, 0, 0), (1, 1, 1)))
    with pytest.raises(DeviceError, match=report):
        launch(BEHAVIOURS["im2col"], *settings, tensor_map=window)


@pytest.mark.parametrize(
    ("changes", "report"),
    [
        ({"threads": 1056}, "1,056 threads"),
        ({"cluster_blocks": 16}, "16 blocks in a cluster"),
        ({"shared_bytes": 232_449}, "232,449 bytes of shared memory"),
    ],
)
def test_a_launch_that_the_driver_would_refuse_is_refused(changes, report):
    spec = Spec("empty", "GC_DEVICE void probe(const Params&) {}", **changes)
    with pytest.raises(DeviceError, match=report):
        run(Probe(spec, b"", 16), Emulator())
