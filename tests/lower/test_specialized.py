import itertools

import numpy as np
import pytest

import gencore as gc
from gencore.emulator import Emulator
from gencore.runtime.nvrtc import compile_kernel


def plan(m=4096, n=4096, k=4096, dtype="bfloat16", arch="sm_90a", **fields):
    a, b = gc.TensorSpec((m, k), dtype), gc.TensorSpec((k, n), dtype, (1, k))
    return gc.plan(gc.gemm, a, b, arch=arch, config=gc.Config(**fields))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"threadblock": (128, 256, 64), "stages": 8},
            r"bytes of shared memory.*232,448.*stages <= 4",
        ),
        ({"threadblock": (256, 256, 64)}, "256 accumulator registers"),
        ({"threadblock": (128, 100, 64)}, "a multiple of 16"),
        (
            {"threadblock": (128, 128, 64), "warp": (64, 128, 64), "schedule": "pingpong"},
            "must equal",
        ),
        ({"threadblock": (128, 128, 64), "warp": (64, 64, 64)}, "1, 2 or 3 warpgroups"),
        ({"cluster": (4, 4)}, "at most 8"),
        ({"stages": 1}, "stages >= 2"),
        ({"arch": "sm_80"}, "needs sm_90a"),
        ({"dtype": "float64", "threadblock": (128, 64, 8)}, "k must be a multiple of 16"),
        ({"dtype": "int8", "k": 2**18, "split_k": 1}, "split_k >= 3"),
    ],
)
def test_an_impossible_configuration_is_refused_with_the_numbers(fields, message):
    with pytest.raises(gc.UnsupportedError, match=message):
        plan(kernel="specialized", **fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"stages": 3},
        {"cluster": (1, 2)},
        {"schedule": "pingpong"},
        {"split_k": 5},
        {"split_k": "stream"},
        {"warp": (64, 96, 64)},
    ],
)
def test_a_pinned_field_is_honoured(fields):
    chosen = plan(**fields).launches[0].config
    assert fields.items() <= chosen.pinned.items()
    assert plan(**chosen.pinned).launches[0].config == chosen


def test_a_product_that_takes_seconds_can_be_estimated():
    assert plan(2**17, 2**17, 2**17).launches


@pytest.mark.parametrize("fill", ["lower", "full"])
def test_a_triangle_that_reads_c_gets_a_kernel_with_registers_for_it(fill):
    a = gc.TensorSpec((4096, 4096), "bfloat16")
    (launch,) = gc.plan(gc.syrk, a, a, fill=fill, arch="sm_90a").built.program.launches
    assert launch.kernel.spec.driver.passes_in_flight * launch.kernel.spec.driver.width > 8


def test_a_sweep_over_m_needs_few_kernels():
    rows = [*range(1, 512, 7), *range(512, 4097, 32)]
    assert len({launch.source for m in rows for launch in plan(m=m).launches}) <= 14


@pytest.mark.parametrize("fill", ["lower", "upper"])
@pytest.mark.parametrize(
    ("threadblock", "cluster"),
    [((64, 48, 64), (1, 1)), ((64, 160, 64), (2, 1)), ((64, 96, 64), (1, 2))],
)
def test_every_element_of_a_triangle_is_visited_once(
    device, monkeypatch, fill, threadblock, cluster
):
    monkeypatch.setattr("gencore.lower.schedule._BAND_ROWS", 200)
    config = gc.Config(threadblock=threadblock, cluster=cluster)
    for n in (8, 136, 456, 648):
        a, c = np.ones((n, 8), np.float16), np.ones((n, n), np.float16)
        gc.plan(gc.syrk, a, c, fill=fill, config=config, out=c, device=device)(a, c, out=c)
        assert (c == 1 + 8 * (np.tri(n) if fill == "lower" else np.tri(n).T)).all()


@pytest.mark.parametrize("split_k", [1, 3, "stream"])
@pytest.mark.parametrize("b_order", ["C", "F"])
def test_pairs_of_tiles_cover_an_odd_number_of_rows_and_of_tiles(
    device, monkeypatch, split_k, b_order
):
    monkeypatch.setattr("gencore.lower.schedule._BAND_ROWS", 100)
    config = gc.Config(threadblock=(64, 64, 64), cluster=(2, 1), split_k=split_k)
    random = np.random.default_rng(0)
    for m, n in [(40, 136), (136, 64), (168, 152), (264, 176)]:
        a = random.integers(-2, 3, (2, m, 264)).astype(np.float16)
        b = random.integers(-2, 3, (2, 264, n)).astype(np.float16)
        b = b if b_order == "C" else b.mT.copy().mT
        assert (gc.plan(gc.gemm, a, b, config=config, device=device)(a, b) == a @ b).all()


@pytest.mark.parametrize(
    "fields",
    [
        {"threadblock": (160, 128, 64), "cluster": (1, 2), "split_k": "stream"},
        {"threadblock": (48, 64, 64), "cluster": (1, 1, 2)},
        {"warp": (96, 64, 64), "split_k": 2},
    ],
)
@pytest.mark.parametrize("n", [200, 203])
def test_a_tile_of_any_16_rows_is_computed_transposed(device, fields, n):
    config = gc.Config(kernel="specialized", **fields)

    def layer(x, w, bias, scale):
        return gc.gemm(x, w.T, config=config) * scale + bias

    random, shapes = np.random.default_rng(0), [(2, 171, 264), (n, 264), (n,), (171, 1)]
    x, w, bias, scale = arrays = [random.integers(-2, 3, s).astype(np.float16) for s in shapes]
    planned = gc.plan(layer, *arrays, device=device)
    assert (planned(*arrays) == x @ w.T * scale + bias).all()
    chosen = next(launch.config for launch in planned.launches if launch.config)
    assert fields.items() <= chosen.pinned.items()


@pytest.mark.parametrize(
    ("operation", "dtype"), [("syrk", "float32"), ("herk", "complex64"), ("syr2k", "float32")]
)
def test_an_operand_that_is_used_twice_is_packed_once(operation, dtype):
    operands = [gc.TensorSpec((4096, 4096), dtype)] * (2 if "2k" in operation else 1)
    packed_bytes = len(operands) * 4096**2 * 6 * (4 if dtype == "complex64" else 1)
    function, config = getattr(gc, operation), gc.Config(kernel="specialized", split_k=1)
    workspace_bytes = gc.plan(function, *operands, config=config, arch="sm_90a").workspace_bytes
    assert packed_bytes <= workspace_bytes < packed_bytes + 4096


@pytest.mark.parametrize("seed", range(4))
def test_ping_pong_survives_slices_without_steps(seed):
    a = np.ones((640, 8), np.float16)
    config = gc.Config(threadblock=(64, 32, 32), cluster=(1, 1), schedule="pingpong", split_k=17)
    emulator = Emulator(sm_count=1, seed=seed, completion="random")
    assert (gc.gemm(a, a[:64].T, config=config, device=emulator) == 8).all()


@pytest.mark.parametrize(("rows", "stages"), [(128, 2), (128, 8), (192, 4)])
def test_consumers_keep_their_turns_over_tiles_of_any_length(rows, stages):
    config = gc.Config(
        threadblock=(rows, 96, 32), stages=stages, cluster=(1, 1), schedule="cooperative", split_k=1
    )
    for steps, seed in itertools.product(range(1, 9), range(3)):
        a = np.ones((5 * rows, 32 * steps), np.float16)
        emulator = Emulator(sm_count=1, seed=seed, completion="random")
        assert (gc.gemm(a, a[:96].T, config=config, device=emulator) == 32 * steps).all()


@pytest.mark.parametrize(
    ("m", "k", "expected"), [(16, 4096, "b"), (4096, 4096, ""), (16, 64, "")], ids=str
)
def test_only_a_streamed_operand_with_long_rows_is_read_ahead(m, k, expected):
    arguments = plan(m, 4096, k, kernel="specialized", split_k=1).launches[0].launch.arguments
    maps = {x.field.name[0]: x.values[0] for x in arguments if x.field.name[1:] == "_maps"}
    assert "".join(name for name in "ab" if maps[name].reads_ahead) == expected


@pytest.mark.parametrize(("k", "bands"), [(768, 1), (4096, 2)])
def test_a_large_b_is_read_once_if_all_of_a_stays_in_l2(k, bands):
    arguments = plan(4096, 50000, k, threadblock=(128, 256, 64)).launches[0].launch.arguments
    (count,) = next(x.values for x in arguments if x.field.name == "full_bands")
    assert int.from_bytes(count, "little") == bands


def test_a_bare_16_bit_triangle_leaves_its_products_asynchronous():
    a, out = gc.TensorSpec((1024, 512), "bfloat16"), gc.TensorSpec((1024, 1024), "bfloat16")
    config = gc.Config(threadblock=(128, 128, 64), stages=4)
    (launch,) = gc.plan(gc.syrk, a, out=out, config=config, arch="sm_90a").launches
    assert compile_kernel(launch.source, "sm_90a").notices == ()


def test_a_small_pack_cannot_crowd_onto_a_few_sms():
    pack, _ = plan(1001, 1003, 505, kernel="specialized").launches
    assert 232_448 // (pack.launch.shared_bytes + 1024) == -(-pack.launch.blocks // 132) < 8
