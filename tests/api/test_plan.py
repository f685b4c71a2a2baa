"""Plans: made without data, and held to what was planned."""

import numpy as np
import pytest

import gencore as gc
from gencore.runtime import nvrtc

ONES = np.ones((64, 64), np.float16)
SPEC = gc.TensorSpec((64, 64), "float16")


def chain(a, b):
    return gc.gemm(gc.gemm(a, b, out_dtype="float16"), b)


def test_a_plan_from_specs_needs_no_gpu_and_shows_its_kernels():
    plan = gc.plan(gc.gemm, SPEC, SPEC, config=gc.Config(stages=3), arch="sm_90a")
    (launch,) = plan.launches
    assert (launch.config.stages, plan.workspace_bytes) == (3, 0)
    assert launch.name.encode() in nvrtc.compile_kernel(launch.source, "sm_90a").image
    assert launch.name in str(plan)
    assert plan.dot().startswith("digraph")


def test_a_plan_is_traced_once(device):
    traces = []
    plan = gc.plan(lambda a: traces.append(1) or a @ a, SPEC, device=device)
    assert [plan(ONES * n)[0, 0] for n in (1, 2)] == [64, 256]
    assert len(traces) == 1


def test_keyword_numbers_are_remembered_and_can_be_changed(device):
    plan = gc.plan(gc.gemm, ONES, ONES, ONES, alpha=2.0, beta=3.0, device=device)
    assert plan(ONES, ONES, ONES)[0, 0] == 131
    assert plan(ONES, ONES, c=ONES, beta=5.0)[0, 0] == 133
    assert plan(ONES, ONES, ONES, alpha=4.0)[0, 0] == 259
    assert plan(ONES, ONES, ONES * np.nan, beta=0)[0, 0] == 128


def test_a_stride_that_is_never_stepped_need_not_match(device):
    plan = gc.plan(lambda x: x + x, gc.TensorSpec((1, 64), "float32", (999, 1)), device=device)
    assert plan(np.ones((1, 64), np.float32)).sum() == 128


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ((ONES[:32], ONES), {}, r"has a as float16 \(64, 64\).* has float16 \(32, 64\)"),
        ((ONES, ONES.T), {}, r"has b as .* \(64, 1\), but the call has .* \(1, 64\)"),
        ((ONES.astype("f4"), ONES), {}, "the call has float32"),
        ((ONES, 2.0), {}, "the call has 2.0"),
        ((ONES,), {}, "the arguments as a, b, overflow, but the call has a, overflow"),
        ((ONES, ONES, ONES), {}, "the call has a, b, c"),
        ((ONES, ONES), {"overflow": "wrap"}, "overflow as 'saturate', but the call has 'wrap'"),
        ((ONES, ONES), {"out": ONES.astype("f4")}, "has out as float16"),
        ((ONES, ONES), {"out": ONES.copy().T}, r"has out as .* \(1, 64\)"),
        ((ONES, ONES), {"out": (ONES.copy(), ONES.copy())}, "out has 2"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(args, options, message):
    plan = gc.plan(gc.gemm, SPEC, SPEC, overflow="saturate", device="emulator")
    with pytest.raises(gc.InvalidProblemError, match=message):
        plan(*args, **options)


def test_a_number_that_shaped_the_plan_cannot_change():
    plan = gc.plan(lambda x, n: x.reshape(n, -1) * 2, SPEC, 8, device="emulator")
    with pytest.raises(gc.InvalidProblemError, match="has n as 8, but the call has 16"):
        plan(ONES, 16)


def test_a_planned_output_has_its_own_type_and_must_be_passed(device):
    plan = gc.plan(gc.gemm, SPEC, SPEC, out=gc.TensorSpec((64, 64), "float32"), device=device)
    out = np.zeros((64, 64), np.float32)
    assert plan(ONES, ONES, out=out) is out
    assert (out == 64).all()
    with pytest.raises(gc.InvalidProblemError, match=r"has out as float32 .* the call has None"):
        plan(ONES, ONES)


def test_intermediates_go_to_the_callers_workspace_and_no_further(device, place):
    torch = pytest.importorskip("torch")
    ones = place(torch.from_numpy(ONES))
    plan = gc.plan(chain, ones, ones, device=device)
    memory = place(torch.zeros(plan.workspace_bytes + 256, dtype=torch.uint8))
    for workspace in (None, memory[:-256]):
        assert plan(ones, ones, workspace=workspace).unique().tolist() == [4096]
    assert memory[:-256].any()
    assert not memory[-256:].any()


@pytest.mark.parametrize(
    ("workspace", "message"),
    [
        (np.zeros(8191, np.uint8), "has 8,191 bytes, and this call needs 8,192"),
        (np.zeros(16384, np.uint8)[::2], "must be dense"),
        (np.zeros(8193, np.uint8)[1:], "multiple of 16 bytes"),
        (np.frombuffer(bytes(8192), np.uint8), "read-only"),
        (ONES, "workspace overlaps a"),
        (8192, "Pass an array"),
    ],
    ids=["small", "strided", "misaligned", "read-only", "an input", "a number"],
)
def test_an_unfit_workspace_is_refused(workspace, message):
    with pytest.raises(gc.InvalidProblemError, match=message):
        gc.plan(chain, SPEC, SPEC, device="emulator")(ONES, ONES, workspace=workspace)


def test_plan_wants_a_function_and_a_known_architecture():
    with pytest.raises(gc.InvalidProblemError, match="takes a function first"):
        gc.plan(ONES, ONES)
    with pytest.raises(gc.UnsupportedError, match="'hopper' is unknown"):
        gc.plan(gc.gemm, SPEC, SPEC, arch="hopper")


def test_positional_options_are_remembered_too():
    plan = gc.plan(lambda x, shape, n: x.reshape(shape) * n, SPEC, (8, -1), 2.0, device="emulator")
    assert np.array_equal(plan(ONES), np.full((8, 512), 2))
    assert plan(ONES, n=3.0)[0, 0] == plan(ONES, (8, -1), 3.0)[0, 0] == 3


def test_a_config_takes_numpy_integers():
    config = gc.Config(stages=np.int64(3), split_k=np.int32(2))
    chosen = gc.plan(gc.gemm, SPEC, SPEC, config=config, arch="sm_90a").launches[0].config
    assert (chosen.stages, chosen.split_k) == (3, 2)
    with pytest.raises(gc.InvalidProblemError, match="stages must be a positive integer"):
        gc.Config(stages=np.array([2, 3]))


def test_python_can_look_at_types_and_numbers():
    def function(x, d):
        assert x.dtype == "float16" == x.dtype
        assert x.dtype in (np.float16, None)
        assert x.dtype != np.dtype("float32")
        assert d not in ("auto", None)
        return x / np.sqrt(d)

    for fixing in (function, lambda x, d: x * float(f"{d:.1f}"), lambda x, d: x * len(str(d))):
        with pytest.raises(gc.InvalidProblemError, match="has d as 4, but the call has 9"):
            gc.plan(fixing, SPEC, 4, device="emulator")(ONES, 9)
