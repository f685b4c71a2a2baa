"""Choosing, building and sharing the emulator."""

import itertools
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from probes.harness import IN, Probe, Spec, run

import gencore as gc
from gencore.core.dtypes import F16
from gencore.core.tensor import View
from gencore.emulator import Emulator, compiler, machine
from gencore.kernel.tensor_map import TensorMap

A = np.random.default_rng(0).integers(-2, 3, (72, 72)).astype(np.float16)


def test_the_environment_variable_selects_the_emulator(monkeypatch):
    monkeypatch.setenv("GENCORE_DEVICE", "emulator")
    np.testing.assert_array_equal(gc.gemm(A, A), A @ A)


def test_it_runs_the_kernels_of_the_architecture_that_it_is_given():
    plan = gc.plan(gc.gemm, A, A, device=Emulator("sm_80"))
    assert "mma.sync" in plan.launches[0].source
    np.testing.assert_array_equal(plan(A, A), A @ A)


def test_threads_can_share_it():
    def product(scale):
        return gc.gemm(scale * A, A, device="emulator")

    with ThreadPoolExecutor(4) as pool:
        for scale, result in enumerate(pool.map(product, range(8))):
            np.testing.assert_array_equal(result, scale * A @ A)


def test_a_signal_interrupts_a_launch():
    def interrupt(*_):
        raise KeyboardInterrupt

    body = "GC_DEVICE void probe(const Params& params) { while (params.settings[0]) sync_block(); }"
    spec = Spec("endless", body)
    run(Probe(spec, b"", 16), Emulator())
    earlier = signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, 0.2)
    with pytest.raises(KeyboardInterrupt):
        run(Probe(spec, b"", 16, (1,)), Emulator())
    signal.signal(signal.SIGPROF, earlier)
    run(Probe(spec, b"", 16), Emulator())


@pytest.mark.parametrize(
    "option",
    [{"completion": "soon"}, {"sm_count": 0}, {"seed": "1"}, {"patience_s": 0}, {"arch": "sm_70"}],
)
def test_a_bad_option_is_refused_by_name(option):
    with pytest.raises(gc.Error, match=repr(*option.values())):
        Emulator(**option)


def test_without_a_compiler_the_error_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", str(tmp_path / "absent"))
    with pytest.raises(gc.CompileError, match=r"Install g\+\+ or clang\+\+"):
        compiler.kernel_entry("unseen", "")


def test_a_primitive_without_a_twin_is_named():
    body = "void novelty(); GC_DEVICE void probe(const Params&) { novelty(); }"
    with pytest.raises(gc.CompileError, match=r"novelty.*twin"):
        run(Probe(Spec("novel", body), b"", 16), Emulator())


def test_the_compilers_message_is_passed_on():
    with pytest.raises(gc.CompileError, match=r"broken\.cu:2:.*undeclared_name"):
        compiler.kernel_entry("broken", "\nint x = undeclared_name;")


def test_a_tensor_map_needs_five_axes_and_an_aligned_address():
    with pytest.raises(gc.DeviceError, match="number of axes is 2"):
        Emulator().encoder(TensorMap(View(IN, F16, (8, 8), (8, 1)), (8, 8), 16))
    tensor_map = TensorMap(View(IN, F16, (1, 1, 1, 8, 8), (0, 0, 0, 8, 1)), (1, 1, 1, 8, 8), 16)
    with pytest.raises(gc.DeviceError, match="0x1008 is no multiple of 16"):
        Emulator().encoder(tensor_map)(0x1008)


def offsets(axes):
    """Every sum of multiples of the strides, for (size, stride) pairs."""
    return set(map(sum, itertools.product(*([i * step for i in range(n)] for n, step in axes))))


def region_bytes(view):
    region = machine.region("view", view, 4096, written=True)
    axes = [(region.axes[2 * i], region.axes[2 * i + 1]) for i in range(region.axis_count)]
    covered = {region.begin - 4096 + offset for offset in offsets([*axes, (region.run_bytes, 1)])}
    assert region.end - 4096 == max(covered) + 1
    return covered


def element_bytes(view):
    return offsets([*((n, 2 * s) for n, s in zip(view.shape, view.strides, strict=True)), (2, 1)])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-20, 20)), min_size=1, max_size=4))
def test_a_region_covers_any_view_from_its_first_byte_to_its_last(axes):
    view = View(IN, F16, *zip(*axes, strict=True))
    covered, elements = region_bytes(view), element_bytes(view)
    assert covered >= elements
    assert (min(covered), max(covered)) == (min(elements), max(elements))


@settings(derandomize=True, database=None, deadline=None)
@given(st.permutations(range(3)), *[st.integers(1, 3)] * 3)
def test_a_region_of_a_slice_has_its_elements_alone(order, rows, columns, step):
    whole = View(IN, F16, (2, 4, 9), (36, 9, 1))
    view = whole.narrow(1, 0, rows).narrow(2, 0, columns, step).permute(order)
    assert region_bytes(view) == element_bytes(view)
