from functools import partial

import pytest
import torch
import torch.nn.functional as F

import gencore as gc
import gencore.torch as gt


def syrk(a, c=None, alpha=1, beta=1, trans=False, fill="lower"):
    whole = alpha * (a.mT @ a if trans else a @ a.mT) + (0 if c is None else beta * c)
    if fill == "full":
        return whole.tril() + whole.tril(-1).mT
    return whole.triu() if fill == "upper" else whole.tril()


REFERENCES = {"matmul": torch.matmul, "syrk": syrk}
CASES = [
    ("matmul", [(4, 6), (6, 2)], {}),
    ("matmul", [(2, 4, 6), (6, 2)], {}),
    ("matmul", [(4, 6), (2, 6, 2)], {}),
    ("matmul", [(2, 1, 4, 6), (3, 6, 2)], {}),
    ("matmul", [(6,), (2, 6, 4)], {}),
    ("matmul", [(2, 4, 6), (6,)], {}),
    ("matmul", [(6,), (6,)], {}),
    ("linear", [(2, 4, 6), (2, 6), (2,)], {}),
    ("linear", [(6,), (4, 6)], {}),
    ("syrk", [(4, 6)], {}),
    ("syrk", [(2, 4, 6), (4, 4)], {"alpha": 2.0, "beta": -0.5, "fill": "full"}),
    ("syrk", [(6, 4), (4, 4)], {"trans": True, "fill": "upper"}),
    ("conv1d", [(4, 7), (2, 4, 4)], {"padding": "same"}),
    ("conv2d", [(2, 4, 5, 6), (2, 4, 3, 2), (2,)], {"stride": 2, "padding": (1, 0)}),
    ("conv3d", [(1, 4, 3, 5, 2), (4, 2, 2, 2, 1)], {"groups": 2, "dilation": (1, 2, 1)}),
]


def tensors(shapes, where, dtype=torch.float64):
    return [torch.randn(shape, dtype=dtype, device=where, requires_grad=True) for shape in shapes]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(("name", "shapes", "options"), CASES)
def test_values_and_two_orders_of_gradients_are_right(where, name, shapes, options):
    function, inputs = partial(getattr(gt, name), **options), tensors(shapes, where)
    expected = (REFERENCES.get(name) or getattr(F, name))(*inputs, **options)
    torch.testing.assert_close(function(*inputs), expected)
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize("name", ["linear", "syrk"])
def test_complex_gradients_are_conjugated(where, name):
    inputs = tensors([(4, 4), (4, 4)], where, torch.complex128)
    assert torch.autograd.gradcheck(getattr(gt, name), inputs, fast_mode=True)


@pytest.mark.parametrize(
    ("name", "shapes", "rest"),
    [
        ("matmul", [(2, 4, 6), (6, 2)], ()),
        ("linear", [(2, 4, 6), (2, 6), (2,)], ()),
        ("syrk", [(2, 4, 6), (4, 4)], (2.0, -0.5, False, "full")),
        ("conv1d", [(1, 4, 7), (2, 4, 4)], (None, [1], [1, 2], [1])),
        ("conv2d", [(2, 4, 5, 6), (2, 4, 3, 2), (2,)], ([2, 2], [1, 0], [1, 1])),
        ("conv3d", [(1, 4, 3, 5, 2), (4, 2, 2, 2, 1)], (None, [1] * 3, [0] * 3, [1, 2, 1], 2)),
    ],
)
def test_an_operation_passes_opcheck(where, name, shapes, rest):
    report = torch.library.opcheck(
        getattr(torch.ops.gencore, name), (*tensors(shapes, where), *rest)
    )
    assert set(report.values()) == {"SUCCESS"}


@pytest.mark.parametrize("channels_last", [(True, False), (False, True)])
def test_results_and_gradients_have_pytorchs_layouts(where, channels_last):
    x, w = (
        tensor.to(memory_format=torch.channels_last) if is_last else tensor
        for tensor, is_last in zip(
            tensors([(2, 4, 5, 6), (2, 4, 3, 2)], where), channels_last, strict=True
        )
    )
    y = gt.conv2d(x, w)
    assert y.is_contiguous(memory_format=torch.channels_last)
    dx, dw = torch.autograd.grad(y, (x, w), torch.ones_like(y))
    assert (dx.stride(), dw.stride()) == (x.stride(), w.stride())


@pytest.mark.parametrize(
    ("function", "shapes"),
    [(gt.linear, [(0, 6), (2, 6), (2,)]), (gt.conv2d, [(0, 4, 5, 6), (2, 4, 3, 2), (2,)])],
)
def test_an_empty_batch_gives_zero_gradients(where, function, shapes):
    x, *parameters = tensors(shapes, where)
    function(x, *parameters).sum().backward()
    assert x.grad.shape == x.shape
    assert not any(parameter.grad.any() for parameter in parameters)


@pytest.mark.parametrize(
    ("function", "shapes"), [(gt.linear, [(1, 8), (8, 8)]), (gt.conv1d, [(1, 8, 1), (8, 8, 1)])]
)
def test_the_bias_is_added_before_the_sums_are_rounded(where, function, shapes):
    x, w = (torch.ones(shape, dtype=torch.bfloat16, device=where) for shape in shapes)
    x[0, 0] = 1024  # The sums are 1031, which bfloat16 rounds to 1032.
    assert (function(x, w, w.new_full((8,), -1024)) == 7).all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_narrows_all_but_float64(where, dtype):
    narrow, wide = (tensors([(8, 8)] * 2, where, kind) for kind in (torch.float32, torch.float64))
    with torch.autocast(where, dtype):
        torch.testing.assert_close(gt.linear(*narrow), F.linear(*narrow))
        assert gt.linear(*narrow).dtype == dtype
        assert gt.linear(*wide).dtype == torch.float64


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, w: gt.conv1d(x, w), "Both need 3 axes"),
        (lambda x, w: gt.conv2d(x, w, torch.ones(1)), "each of the 2 filters"),
        (lambda x, w: gt.conv2d(x, w, stride=0), "stride has the value 0"),
        (lambda x, w: gt.conv2d(x, w, padding=(1, 1, 1, 1)), "each of 2 axes"),
        (lambda x, w: gt.conv2d(x, w, stride=2, padding="same"), '"same" with stride 1'),
        (lambda x, w: gt.conv2d(x, w, dilation=9), "Pad more"),
        (lambda x, w: gt.conv2d(x, w.double()), "float32 and float64"),
        (lambda x, w: gt.matmul(x.char(), x.char()), "does not take torch.int8"),
        (lambda x, w: torch.func.jvp(partial(gt.conv2d, x), (w,), (w,)), "no forward-mode"),
        (lambda x, w: gt.syrk(x, precision="best"), "precision='best' is unknown"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(where, call, message):
    with pytest.raises(gc.Error, match=message):
        call(torch.ones(1, 4, 5, 5, device=where), torch.ones(2, 4, 3, 3, device=where))
