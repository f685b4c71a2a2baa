"""Where arrays lie: misalignment works, and an overlap is right or refused before any write."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gencore as gc

torch = pytest.importorskip("torch")

add = gc.jit(lambda x, y: x + y)
biased = gc.jit(lambda a, b, c, bias: gc.gemm(a, b, c) + bias)


def integers(*shape, seed=0):
    return torch.randint(-2, 3, shape, generator=torch.Generator().manual_seed(seed)).half()


def one_element_in(tensor):
    return tensor.new_empty(tensor.numel() + 1)[1:].view(tensor.shape).copy_(tensor)


@pytest.mark.parametrize("planned", [False, True], ids=["direct", "planned"])
@pytest.mark.parametrize("shifted", range(5), ids=["a", "b", "c", "bias", "out"])
def test_a_misaligned_array_after_an_aligned_one_gives_the_same(device, place, shifted, planned):
    shapes = [(64, 64), (64, 64), (64, 64), (64,), (64, 64)]
    arrays = [place(integers(*shape, seed=seed)) for seed, shape in enumerate(shapes)]
    a, b, c, bias, _ = (array.float() for array in arrays)
    function, options = biased, {"device": device}
    if planned:
        function, options = gc.plan(biased, *arrays[:4], device=device), {}
    for _ in range(2):
        function(*arrays[:4], out=arrays[4].fill_(torch.nan), **options)
        assert torch.equal(arrays[4].float(), a @ b + c + bias)
        arrays[shifted] = one_element_in(arrays[shifted])


def test_out_may_be_exactly_c(device, place):
    ones, c = place(torch.ones(64, 64).half()), place(torch.ones(64, 64).half())
    for expected in (65, 129):
        assert gc.gemm(ones, ones, c, out=c, device=device) is c
        assert c.unique().tolist() == [expected]


def test_out_as_both_operands_is_refused_before_any_write(device, place):
    ones = place(torch.ones(2, 999, 999, dtype=torch.float64))
    with pytest.raises(gc.InvalidProblemError, match="out overlaps a"):
        gc.gemm(ones, ones, out=ones, device=device)
    assert ones.unique().tolist() == [1]


def test_overlap_is_checked_on_every_call(device, place):
    memory = place(torch.ones(256))
    add(memory[:64], memory[:64], out=memory[128:192], device=device)
    before = memory.clone()
    with pytest.raises(gc.InvalidProblemError, match="unless they are exactly the same view"):
        add(memory[:64], memory[:64], out=memory[4:68], device=device)
    assert torch.equal(memory, before)


def test_out_as_the_transpose_of_c_is_refused(device, place):
    a, c = place(integers(64, 64)), place(integers(64, 64))
    with pytest.raises(gc.InvalidProblemError, match="out overlaps c"):
        gc.gemm(a, a, c, out=c.T, device=device)


def test_blocks_of_one_matrix_do_not_overlap(device, place):
    whole = place(integers(64, 192))
    a, b, c = whole.split(64, dim=1)
    expected = torch.cat([a, b, (a.float() @ b.float() + c).half()], dim=1)
    gc.gemm(a, b, c, out=c, device=device)
    assert torch.equal(whole, expected)


def test_two_outputs_must_be_apart():
    x, out = np.ones(64, np.float32), np.zeros(64, np.float32)
    with pytest.raises(gc.InvalidProblemError, match=r"out\[1\] overlaps out\[0\]"):
        gc.jit(lambda x: (x + x, x * x))(x, out=(out, out), device="emulator")
    assert not out.any()


def test_an_output_that_overlaps_itself_is_refused(device, place):
    x = place(torch.ones(64))
    with pytest.raises(gc.InvalidProblemError, match="Elements of out may overlap each other"):
        add(x, x, out=place(torch.zeros(1)).expand(64), device=device)


def test_a_read_only_output_is_refused_also_after_a_writable_one(device):
    x, out = np.ones(64, np.float32), np.zeros(64, np.float32)
    add(x, x, out=out, device=device)
    out.flags.writeable = False
    with pytest.raises(gc.InvalidProblemError, match="out is read-only"):
        add(out, x, out=out, device=device)
    assert out.tolist() == [2] * 64


rows = st.tuples(st.integers(0, 24), st.sampled_from([8, 16, 24, -8, -16]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(rows, rows)
def test_two_views_are_refused_exactly_if_they_share_part_of_their_elements(first, second):
    memory = np.arange(256, dtype=np.float32)
    x, out = (
        np.lib.stride_tricks.as_strided(memory[64 + 4 * start :], (3, 4), (4 * pitch, 4))
        for start, pitch in (first, second)
    )
    expected = memory.copy()
    if first != second and set(x.flat) & set(out.flat):
        with pytest.raises(gc.InvalidProblemError, match="overlaps"):
            add(x, x, out=out, device="emulator")
    else:
        expected[out.astype(int)] = x + x
        add(x, x, out=out, device="emulator")
    np.testing.assert_array_equal(memory, expected)
