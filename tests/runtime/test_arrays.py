"""Any view of any library's array gives the values that it shows."""

import gc as collector
import weakref

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gencore as gc
from gencore.core.dtypes import DTYPES
from gencore.execute.call import Call
from gencore.runtime.arrays import Array, adapter_of
from gencore.runtime.arrays.array import in_bytes
from gencore.runtime.arrays.dlpack import Result

torch = pytest.importorskip("torch")

add = gc.jit(lambda x, y: x + y)


class Foreign:
    """An array of a library that gencore knows only through DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Legacy(Foreign):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


slices = st.builds(slice, st.none() | st.integers(0, 5), st.none(), st.sampled_from([1, 2, -1, -3]))


@settings(derandomize=True, deadline=None)
@given(st.tuples(slices, slices, slices), st.permutations(range(3)))
def test_adapters_agree_on_a_view_and_its_extent(index, order):
    view = np.arange(120.0).reshape(4, 5, 6)[index].transpose(order)
    for array in (view, Foreign(view), Legacy(view)):
        described = adapter_of(array).describe(array)
        np.testing.assert_array_equal(described.as_numpy(described.address).view("f8"), view)
        low, high = np.lib.array_utils.byte_bounds(view) if view.size else (0, 0)
        assert described.extent == range(low - described.address, high - described.address)


def test_a_negative_stride_that_was_exported_as_unsigned_is_negative():
    assert in_bytes((2**62 - 1, 3, -2), 4) == (-4, 12, -8)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_result_of_every_type_passes_through_dlpack(dtype):
    source = torch.arange(6.0).reshape(2, 3).to(getattr(torch, dtype.name)).T
    described = adapter_of(Foreign(source)).describe(Foreign(source))
    assert described.spec.dtype is dtype
    for result in (Result(described), Legacy(Result(described))):
        back = torch.from_dlpack(result)
        assert (back.dtype, back.shape, back.stride()) == (source.dtype, (3, 2), (1, 3))
        assert back.data_ptr() == source.data_ptr()


def test_an_empty_result_is_exported_with_a_null_pointer():
    x = Foreign(np.ones((0, 64), np.float32))
    result = add(x, x, device="emulator")
    assert adapter_of(result).describe(result).address == 0
    assert torch.from_dlpack(result).shape == np.from_dlpack(result).shape == (0, 64)


def test_a_consumer_keeps_a_result_alive_and_then_frees_it():
    block = np.ones(4, np.float32)
    alive = weakref.ref(block)
    result = Result(Array.of(gc.TensorSpec((4,), "float32"), block.ctypes.data, None, block))
    tensor, unconsumed = torch.from_dlpack(result), result.__dlpack__()
    del block, result, unconsumed
    assert alive() is not None
    del tensor
    assert alive() is None


def test_a_call_keeps_no_array_alive(device):
    x, out = np.ones(64, np.float32), np.empty(64, np.float32)
    plan = gc.plan(add, x, x, device=device)
    alive = [
        weakref.ref(array) for array in (x, out, plan(x, x), add(x, x, out=out, device=device))
    ]
    del x, out
    collector.collect()
    assert [reference() for reference in alive] == [None] * 4


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_numpy_arrays_give_a_numpy_array(device, dtype):
    x = np.arange(64).astype(dtype)
    result = add(x, x, device=device)
    assert (type(result), result.dtype, result.flags.writeable) == (np.ndarray, dtype, True)
    np.testing.assert_array_equal(result, x + x)


def packed(values):
    records = np.zeros(len(values), [("tag", "u1"), ("value", "f4")])
    records["value"] = values
    return records["value"]


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[::-1],
        lambda x: np.broadcast_to(x[3], x.shape),
        lambda x: x.astype(">f4"),
        lambda x: x[:0],
        lambda x: x[5, ...],
        packed,
    ],
    ids=["reversed", "broadcast", "big-endian", "empty", "no axes", "packed"],
)
def test_any_numpy_view_is_an_input(device, view):
    x = view(np.arange(64, dtype=np.float32))
    np.testing.assert_array_equal(add(x, x, device=device), x + x)


@pytest.mark.parametrize("wrap", [Foreign, Legacy])
def test_a_dlpack_array_is_read_and_written_in_place(device, place, wrap):
    x = place(torch.arange(64.0))
    out = torch.zeros_like(x)
    assert torch.equal(torch.from_dlpack(add(wrap(x), wrap(x), device=device)), x + x)
    add(x, wrap(x), out=wrap(out), device=device)
    assert torch.equal(out, x + x)


def test_a_library_with_a_namespace_gets_its_own_kind_back():
    x = Foreign(np.ones(64, np.float32))
    x.__array_namespace__ = lambda: np
    assert add(x, x, device="emulator").tolist() == [2] * 64


def test_a_lazy_conjugate_is_conjugated(device, place):
    a, b = place(torch.tensor([[1 + 2j]])), place(torch.tensor([[1 + 0j]]))
    assert gc.gemm(a, b, device=device).item() == 1 + 2j
    assert gc.gemm(a.conj(), b, device=device).item() == 1 - 2j


def test_a_lazily_conjugated_out_shows_the_result(device, place):
    a, c = place(torch.tensor([[1 + 2j]])), place(torch.tensor([[5j]])).conj()
    assert gc.gemm(a, a, c, out=c, device=device).item() == -3 - 1j


def test_a_lazy_negation_is_negated(device, place):
    z = place(torch.full((64,), 1 + 2j))
    plan = gc.plan(add, z.imag, y=z.real, device=device)
    assert plan(z.imag, y=z.real).tolist() == [3] * 64
    assert plan(z.conj().imag, y=z.real).tolist() == [-1] * 64
    assert plan(z.real, y=z.conj().imag).tolist() == [-1] * 64
    with pytest.raises(gc.InvalidProblemError, match="out is a lazily negated view"):
        add(z.real, z.real, out=z.conj().imag, device=device)


def test_a_gradient_is_never_dropped_silently(device, place):
    x, y = torch.nn.Parameter(place(torch.ones(64))), place(torch.ones(64))
    with torch.no_grad():
        assert add(x, y, device=device).tolist() == [2] * 64
    with pytest.raises(gc.InvalidProblemError, match=r"take x\. It requires grad.*detach"):
        add(x, y, device=device)


@pytest.mark.parametrize(
    "change",
    [
        lambda y: y[4:5],
        lambda y: torch.arange(128.0, device=y.device)[::2],
        lambda y: torch.arange(65.0, device=y.device)[1:],
        lambda y: y.double(),
        lambda y: torch._neg_view(y),
        lambda y: 3.0,
    ],
    ids=["shape", "strides", "alignment", "type", "negation", "number"],
)
def test_a_repeated_call_notices_any_change_of_an_argument(device, place, change):
    x, y = place(torch.ones(64)), place(torch.arange(64.0))
    for other in (y, y, change(y), y):
        assert torch.equal(add(x, other, device=device), x + other)


def test_autograd_notices_an_overwritten_output(device, place):
    saved, weight = place(torch.ones(64)), torch.nn.Parameter(place(torch.ones(64)))
    loss = (saved * weight).sum()
    add(saved, saved, out=saved, device=device)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_tensors_are_outputs_too(device, place):
    with torch.inference_mode():
        x = place(torch.ones(64))
        assert add(x, x, out=x, device=device).tolist() == [2] * 64


def without_storage():
    tensor = torch.ones(64)
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.ones(64).to_sparse(), "sparse"),
        (lambda: torch.ones(64, device="meta"), "has no memory|on meta"),
        (without_storage, "y has no memory"),
        (lambda: torch.ones(64, dtype=torch.uint8), "'uint8' is not an element type"),
        (lambda: Foreign(np.ones(64, np.uint16)), "1x16 bits"),
        (lambda: np.array(["text"] * 64), "not an element type"),
        (lambda: np.array([None] * 64), "not an element type"),
        (lambda: np.ma.masked_all(64, np.float32), "masked"),
        (lambda: [np.ones(64)], "inside a tuple"),
        (lambda: {1, 2}, "neither an array nor hashable"),
        (lambda: gc.TensorSpec((64,), "float32"), r"gencore\.plan"),
        (lambda: Array.of(gc.TensorSpec((64,), "float32"), 4097, None), "0x1001"),
    ],
)
def test_what_is_not_a_usable_array_is_refused_also_after_a_good_call(make, message):
    x = torch.ones(64)
    add(x, x.clone(), device="emulator")
    with pytest.raises(gc.InvalidProblemError, match=message):
        add(x, make(), device="emulator")


def test_a_new_result_has_the_strides_that_its_library_expects():
    rows = torch.ones(1, 4, 1, 8)
    channels_last = torch.ones(1, 4, 2, 8).contiguous(memory_format=torch.channels_last)
    for x in (rows, channels_last):
        assert add(x, x, device="emulator").stride() == x.stride()


def test_kept_launch_arguments_do_not_keep_a_dropped_plans_calls():
    def count_calls():
        collector.collect()
        return sum(type(each) is Call for each in collector.get_objects())

    x, before = torch.ones(64), count_calls()
    plan = gc.plan(add, x, x, device="emulator")
    assert plan(x, x).tolist() == [2] * 64
    assert count_calls() == before + 1
    del plan
    assert count_calls() == before
