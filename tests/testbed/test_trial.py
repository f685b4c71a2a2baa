"""The testbed notices faults. Each is planted after a real kernel has run."""

import ctypes
import itertools
from dataclasses import replace

import numpy as np
import pytest

from gencore.catalogue import Instance, Variant
from gencore.emulator import Emulator
from gencore.kernel.config import Config
from gencore.testbed import Case, run_case, sweep
from gencore.testbed.pools import survey

CONFIG = Config(kernel="specialized", threadblock=(64, 64, 64), warp=(64, 64, 64), stages=2)
GEMM = Instance(Variant.of("gemm", {"dtype": "f16", "out_dtype": "f32"}), CONFIG)
SYRK = Instance(Variant.of("syrk", {"dtype": "f16", "out_dtype": "f32"}), CONFIG)
FULL = Instance(Variant.of("syrk", {"dtype": "f16", "out_dtype": "f32", "fill": "full"}), CONFIG)
N = 16
COUNTER = itertools.count()
SQUARE = {"m": N, "n": N, "k": 64, "beta": 2}


class Faulty(Emulator):
    """Calls `fault` with the output's float32 elements, and one more on either side."""

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def binder(self, launch):
        (view, *_) = (view for a in launch.arguments if a.written for view in a.views)
        bind = super().binder(launch)

        def faulty(params, address_of):
            memory = (ctypes.c_float * (N * N + 2)).from_address(address_of(view) - 4)
            return lambda stream: self.fault(
                np.asarray(memory), lambda: bind(params, address_of)(stream)
            )

        return faulty


def after(index, change):
    def fault(memory, run):
        run()
        memory[index] = change(memory[index])

    return Faulty(fault)


def next_up(value):
    return np.nextafter(value, np.float32(np.inf))


@pytest.mark.parametrize("instance", [GEMM, SYRK, FULL], ids=lambda instance: instance.name)
def test_a_right_kernel_passes(instance):
    assert run_case(Case(instance, SQUARE), after(1, float)).status == "passed"


@pytest.mark.parametrize(
    ("case", "device", "reason"),
    [
        (Case(GEMM, SQUARE), after(0, lambda _: 0), "4 bytes were written outside the output"),
        (Case(GEMM, SQUARE), after(-1, lambda _: 0), "4 bytes were written outside the output"),
        (Case(GEMM, SQUARE), after(-2, lambda x: x + 1), "the first at (15, 15)"),
        (Case(GEMM, SQUARE), Faulty(lambda memory, run: None), "256 elements outside"),
        (Case(GEMM, SQUARE), after(5, lambda x: x + 0.001), "Frobenius error"),
        (Case(GEMM, SQUARE, "integer"), after(5, next_up), "1 elements outside"),
        (Case(SYRK, SQUARE), after(2, lambda _: 0), "4 bytes were written outside the output"),
        (Case(FULL, SQUARE, "normal"), after(2, next_up), "the two triangles differ"),
        (
            Case(GEMM, SQUARE, "normal", runs=3),
            after(5, lambda _: next(COUNTER)),
            "run 2",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_fault_fails(case, device, reason):
    outcome = run_case(case, device)
    assert outcome.status == "failed"
    assert reason in outcome.reason


def test_a_result_of_zeros_proves_nothing():
    outcome = run_case(Case(GEMM, SQUARE | {"alpha": 0, "beta": 0}), "emulator")
    assert outcome.status == "failed"
    assert "all zeros" in outcome.reason


def test_an_instance_that_the_device_cannot_hold_is_skipped():
    outcome = run_case(Case(replace(GEMM, config=replace(CONFIG, stages=30)), SQUARE), "emulator")
    assert outcome.status == "skipped"
    assert "shared memory" in outcome.reason


def test_a_failure_keeps_its_data_in_a_new_file_named_after_it(tmp_path):
    for _ in range(2):
        outcome = run_case(Case(GEMM, SQUARE, "gaussian"), after(1, lambda x: x + 1), tmp_path)
    _, file = sorted(tmp_path.iterdir())
    assert str(file) in outcome.reason
    assert all(part in file.name for part in ("gaussian", "m16_n16_k64", "64x64x64_w64x64"))
    data = np.load(file)
    np.testing.assert_array_equal(
        data["reference"], data["input0"] @ data["input1"] + 2 * data["input2"]
    )
    assert np.argwhere(data["result"] != data["reference"]).tolist() == [[0, 0]]


def test_sizes_follow_from_the_tile_and_the_stages():
    cases = sweep(SYRK, "standard", survey("emulator", "emulator"))
    sizes = {(case.sizes["n"], case.sizes["k"]) for case in cases if case.data == "uniform"}
    assert sizes >= {(n, k) for n in (8, 496) for k in (8, 120, 376)}
    assert {case.split_k for case in cases} == {1, 2, 3, 5, 7}
    assert {case.sizes.get("batch", 1) for case in cases} == {1, 2, 3, 5, 7}
    assert {case.data for case in cases} >= {"uniform", "gaussian", "identity", "sequential"}


def test_the_other_triangle_of_c_holds_sentinels():
    call = Case(SYRK, SQUARE).call
    _, c = call.arrays(lambda spec: np.ones(spec.shape, np.float32))
    assert (np.isnan(c) == ~np.tri(N, dtype=bool)).all()
