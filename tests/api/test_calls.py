"""Direct calls and jit: what is traced when, and what is kept."""

import gc as collector
import inspect
import math
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

import gencore as gc
from gencore.api import dispatch
from gencore.execute.call import Call

X = np.arange(64, dtype=np.float32)


def counted(function):
    """The jitted function, and a list that grows with each trace."""
    traces = []
    return gc.jit(lambda *args, **kwargs: traces.append(1) or function(*args, **kwargs)), traces


def test_importing_loads_no_driver_jinja_or_array_library(python):
    loaded = python("import sys, gencore; print(*sys.modules)").split()
    assert not {"cuda", "jinja2", "numpy", "ml_dtypes", "torch", "gencore.emulator"} & set(loaded)


def test_without_a_gpu_nothing_falls_back_to_the_emulator(python):
    script = """
        import numpy as np, gencore as gc
        try:
            gc.gemm(np.ones((2, 2)), np.ones((2, 2)))
        except gc.DeviceError as error:
            print(error)
    """
    assert 'device="emulator"' in python(script, CUDA_VISIBLE_DEVICES="", GENCORE_DEVICE="")


def test_the_environment_is_read_on_every_call_with_host_arrays(monkeypatch):
    add = gc.jit(lambda x, y: x + y)
    monkeypatch.setenv("GENCORE_DEVICE", "emulator")
    np.testing.assert_array_equal(add(X, X), 2 * X)
    monkeypatch.setenv("GENCORE_DEVICE", "emulater")
    with pytest.raises(gc.InvalidProblemError, match="GENCORE_DEVICE='emulater' is not a device"):
        add(X, X)


def test_numbers_are_run_time_values(device):
    scale, traces = counted(lambda x, factor: x * factor)
    for factor in (2.0, -3.5, np.float32(0.25), math.inf, 2.0):
        np.testing.assert_array_equal(scale(X + 1, factor, device=device), (X + 1) * factor)
    assert len(traces) == 1


def test_the_sign_of_a_zero_is_kept(device):
    scale = gc.jit(lambda x, factor: x * factor)
    signs = [np.signbit(scale(X, zero, device=device)[1]) for zero in (0.0, -0.0, 0.0)]
    assert signs == [False, True, False]


def test_a_number_that_the_trace_looks_at_gets_a_trace_for_each_value(device):
    choose, traces = counted(lambda x, n, m: x * x if n > 3 and m > 3 else x + x)
    for n, m in [(2, 5), (2, 6), (5, 2), (5, 5), (2, 7), (5, 2), (5, 5)]:
        np.testing.assert_array_equal(
            choose(X, n, m, device=device), X * (X if min(n, m) > 3 else 2)
        )
    assert len(traces) == 3


def test_a_number_that_does_not_fit_is_refused_before_any_write():
    out = np.zeros_like(X)
    with pytest.raises(gc.InvalidProblemError, match=r"factor=1e\+60 does not fit float32"):
        gc.jit(lambda x, factor: x * factor)(X, 1e60, out=out, device="emulator")
    assert not out.any()


def test_options_are_compared_by_value_and_type():
    double, traces = counted(lambda x, option: x + x)
    for option in ([(0, 1)], [(0, 1)], [(0, 1.0)], "text", None, True, {"a": [1]}, {"a": [1]}):
        double(X, option, device="emulator")
    assert len(traces) == 6


def test_keywords_may_come_in_any_order(device):
    subtract = gc.jit(lambda x, y: x - y)
    np.testing.assert_array_equal(subtract(x=2 * X, y=X, device=device), X)
    np.testing.assert_array_equal(subtract(y=2 * X, x=X, device=device), -X)


def test_outputs_may_be_passed_in_part(device):
    out = np.zeros_like(X)
    twice, square = gc.jit(lambda x: (x + x, x * x))(X, out=(None, out), device=device)
    assert square is out
    np.testing.assert_array_equal([twice, square], [X + X, X * X])


def test_a_tuple_of_one_result_stays_a_tuple(device):
    (twice,) = gc.jit(lambda x: (x + x,))(X, device=device)
    np.testing.assert_array_equal(twice, X + X)


def test_jit_functions_nest_but_only_the_outer_one_takes_out():
    inner = gc.jit(lambda x, y: x + y)
    np.testing.assert_array_equal(gc.jit(lambda x: inner(x, x))(X, device="emulator"), X + X)
    with pytest.raises(gc.InvalidProblemError, match="inside a traced function"):
        gc.jit(lambda x: inner(x, x, out=x))(X, device="emulator")


def test_an_operation_shows_the_keywords_of_a_call():
    assert list(inspect.signature(gc.gemm).parameters)[-3:] == ["out", "stream", "device"]
    with pytest.raises(gc.InvalidProblemError, match="parameter named out"):
        gc.jit(lambda x, out: x)


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        (([[1.0]], [[1.0]]), {}, "gemm needs arrays"),
        ((X, X), {"out": 3}, "cannot take out. It is a int"),
        ((X, X), {"out": gc.TensorSpec((), "float32")}, "TensorSpecs are for"),
    ],
)
def test_a_call_without_arrays_is_refused(args, options, message):
    with pytest.raises(gc.InvalidProblemError, match=message):
        gc.gemm(*args, **options, device="emulator")


@pytest.mark.parametrize("stream", ["default", -1, True, 1.0])
def test_what_is_no_stream_is_refused(stream):
    with pytest.raises(gc.InvalidProblemError, match="is not a stream"):
        gc.jit(lambda x: x + x)(X, stream=stream, device="emulator")


def test_threads_make_the_same_cold_call(device):
    cube, start = gc.jit(lambda x: x * x * x), threading.Barrier(4)

    def work(offset):
        start.wait()
        return cube(X + offset, device=device)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(work, range(4))), (X + np.c_[:4]) ** 3)


def test_many_shapes_leave_a_bounded_number_of_calls(monkeypatch):
    def live_calls():
        collector.collect()
        return sum(issubclass(type(kept), Call) for kept in collector.get_objects())

    monkeypatch.setattr(dispatch, "KEPT_SIGNATURES", 8)
    double, before = gc.jit(lambda x: x + x), live_calls()
    for size in [*range(4, 64, 4), 4]:
        np.testing.assert_array_equal(double(X[:size], device="emulator"), 2 * X[:size])
    assert live_calls() - before <= 8


def test_a_new_shape_interns_no_text_which_python_would_keep_for_good(monkeypatch):
    def multiply(rows):
        a = np.ones((rows, 8), np.float32)
        gc.gemm(a, a[:8].T, config=gc.Config(threadblock=(32, 32, 16)), device="emulator")

    intern = Mock(side_effect=sys.intern)
    monkeypatch.setattr(sys, "intern", intern)
    multiply(17)
    known = {call.args for call in intern.call_args_list}
    multiply(19)
    assert {call.args for call in intern.call_args_list} == known


def test_running_out_of_host_memory_names_the_size(monkeypatch):
    double = gc.jit(lambda x: x + x)
    double(X, device="emulator")
    monkeypatch.setattr(np, "empty", Mock(side_effect=MemoryError))
    with pytest.raises(gc.DeviceError, match="needs 256 bytes for new results"):
        double(X, device="emulator")


def test_a_second_process_compiles_nothing(python, tmp_path):
    script = """
        import gencore as gc
        from gencore.runtime.nvrtc import compile_kernel

        a = gc.TensorSpec((64, 64), "float16")
        for launch in gc.plan(lambda a: gc.relu(a @ a + a), a, arch="sm_90a").launches:
            compile_kernel(launch.source, "sm_90a")
    """
    entries = []
    for seed in "12":
        python(script, GENCORE_CACHE_DIR=str(tmp_path), PYTHONHASHSEED=seed)
        entries.append({entry: entry.stat().st_ino for entry in tmp_path.iterdir()})
    assert entries[0] == entries[1] != {}


def test_the_testbed_needs_no_import_of_its_own(python):
    script = "import gencore; print(gencore.testbed.check.__name__, hasattr(gencore, 'other'))"
    assert python(script) == "check False\n"
