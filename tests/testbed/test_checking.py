import numpy as np
import pytest

import gencore as gc
from gencore.ops import pointwise
from gencore.testbed import check

A, B = gc.TensorSpec((40, 64), "float16"), gc.TensorSpec((64, 24), "float16")


def fused(a, b, bias, scale):
    return gc.relu(gc.gemm(a, b) * scale + bias)


def test_specs_stand_for_random_values(device):
    verdict = check(fused, A, B, gc.TensorSpec((24,), "float32"), scale=0.3, device=device)
    assert verdict
    assert 0 < verdict.metrics[0].relative_frobenius < 1e-6
    assert str(verdict).startswith("passed")


def test_a_callers_arrays_are_read_with_their_strides_and_never_written(device):
    x = np.arange(48, dtype=np.float32).reshape(6, 8)[::-1, 1::2]
    out = np.zeros((6, 4), np.float32)
    assert check(lambda x, y: x * y, x, np.broadcast_to(x[0], x.shape), out=out, device=device)
    assert not out.any()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_a_complex_product_may_be_infinite(dtype):
    a, b = np.random.default_rng(0).standard_normal((2, 16, 32)).view(np.complex128).astype(dtype)
    a[1, 2] = np.inf
    assert np.isinf(gc.gemm(a, b, device="emulator")[1].imag).all()
    assert check(gc.gemm, a, b, device="emulator")


def test_a_triangle_of_out_is_checked_alone(device):
    assert check(gc.syrk, A, fill="upper", out=gc.TensorSpec((40, 40), "float16"), device=device)


def test_pytorch_tensors_are_read_where_they_are(device):
    torch = pytest.importorskip("torch")
    x = torch.randn(5, 7, dtype=torch.complex64, device="cuda" if device == "cuda" else "cpu")
    assert check(lambda x: x * x, x.conj().T, device=device)


def test_a_result_that_disagrees_with_the_reference_fails(device, monkeypatch):
    monkeypatch.setitem(vars(pointwise.MULTIPLY), "numpy", lambda np, x, y: x * y * 1.001)
    verdict = check(lambda x: x * x, gc.TensorSpec((9,), "float32"), device=device)
    assert not verdict
    assert str(verdict).startswith("failed: 9 elements outside")
