"""The options of `gemm` and the rank updates, against NumPy and SciPy's BLAS."""

import ml_dtypes
import numpy as np
import pytest
from scipy.linalg import blas

import gencore as gc
from gencore import TensorSpec


def integers(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def test_unused_data_has_no_effect_whenever_a_factor_becomes_zero(device):
    ones, nan = np.ones((8, 8), "float16"), np.full((8, 8), np.nan, "float16")
    plan = gc.plan(gc.gemm, ones, ones, ones, alpha=2.0, beta=3.0, device=device)
    assert set(plan(ones, ones, ones).flat) == {19}
    assert set(plan(ones, ones, nan, beta=0.0).flat) == {16}
    assert set(plan(nan, nan, ones, alpha=0.0).flat) == {3}
    assert set(plan(nan, nan, nan, alpha=0, beta=0).flat) == {0}
    computed = gc.jit(lambda a, c, s: gc.gemm(a, a, c, beta=s - 2))
    assert set(computed(ones, ones, 5.0, device=device).flat) == {11}
    assert set(computed(ones, nan, 2.0, device=device).flat) == {8}


@pytest.mark.parametrize(("name", "trans"), [("syr2k", False), ("her2k", True)])
def test_a_rank_2k_update_mixes_the_two_fp8_types(device, name, trans):
    a, b = integers((2, 45, 43), "float32"), integers((45, 43), "float32", seed=1)
    narrow = a.astype(ml_dtypes.float8_e4m3fn), b.astype(ml_dtypes.float8_e5m2)
    result = getattr(gc, name)(*narrow, trans=trans, fill="full", device=device)
    half = a.swapaxes(1, 2) @ b if trans else a @ b.T
    assert result.dtype == ml_dtypes.bfloat16
    assert (result == half + half.swapaxes(1, 2)).all()
    with pytest.raises(gc.UnsupportedError, match="needs sm_89"):
        gc.plan(getattr(gc, name), *narrow, arch="sm_80")


def test_factors_of_one_cost_nothing():
    a = TensorSpec((256, 256), "float16")
    plain = gc.plan(gc.gemm, a, a, arch="sm_90a")
    ones = gc.plan(
        gc.gemm, a, a, a, alpha=1.0, beta=0, scale_a=1, out_dtype="float16", arch="sm_90a"
    )
    assert ones.launches[0].source == plain.launches[0].source


def test_int8_is_exact_with_integer_factors(device):
    a, b = np.full((8, 2048), 127, "int8"), np.full((2048, 8), 127, "int8")
    c = np.arange(64, dtype="int32").reshape(8, 8)
    exact = 61 * 127 * 127 * 2048 + 3 * c.astype("int64")
    np.testing.assert_array_equal(gc.gemm(a, b, c, alpha=61, beta=3, device=device), exact)
    out = np.empty((8, 8), "int8")
    gc.gemm(a, b, c, alpha=61, beta=3, overflow="wrap", out=out, device=device)
    np.testing.assert_array_equal(out, exact.astype("int8"))


def test_a_narrow_c_is_scaled_at_the_precision_of_the_product(device):
    a, c = np.zeros((2, 2)), np.ones((2, 2), "float32")
    assert set(gc.gemm(a, a, c, beta=0.1, device=device).flat) == {0.1}


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "rows", "columns"),
    [
        ((8, 16), (16, 8), (8,), (8,)),
        ((2, 8, 16), (16, 24), (2, 8, 1), (1, 24)),
        ((8, 16), (16,), (8,), (1, 1, 1)),
        ((16,), (16, 24), (), (24,)),
    ],
)
def test_scales_apply_to_rows_of_a_and_columns_of_b(device, a_shape, b_shape, rows, columns):
    a, b = integers(a_shape, "float16"), integers(b_shape, "float16", 1)
    sa, sb = np.asarray(integers(rows, "float32", 2)), integers(columns, "float32", 3)
    expected = (a * (sa[:, None] if sa.ndim == 1 else sa)) @ (b * sb.ravel())
    result = gc.gemm(a, b, scale_a=sa, scale_b=sb, out_dtype="float32", device=device)
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("syrk", "float64"), ("syr2k", "complex128"), ("herk", "complex64"), ("her2k", "complex64")],
)
@pytest.mark.parametrize(("trans", "fill"), [(False, "lower"), (True, "upper"), (True, "full")])
def test_rank_updates_agree_with_blas(device, name, dtype, trans, fill):
    hermitian, lower = name.startswith("her"), fill != "upper"
    general = 2 - 1j if "complex" in dtype and name != "herk" else 2
    routine = blas.get_blas_funcs(name, dtype=dtype)
    for n, k, alpha, beta in [(5, 3, 0, -2), (9, 1, 1, 0), (9, 5, general, -2)]:
        operands = [
            integers((k, n) if trans else (n, k), dtype, i) for i in range(1 + ("2" in name))
        ]
        c = np.asfortranarray(integers((n, n), dtype, 2))
        inside = np.tri(n, dtype=bool) if lower else np.tri(n, dtype=bool).T
        expected = inside * routine(
            alpha, *operands, beta, c, trans=trans * (1 + hermitian), lower=lower
        )
        if fill == "full":
            expected += np.tril(expected, -1).conj().T if hermitian else np.tril(expected, -1).T
        c[~inside] = np.nan
        options = {"alpha": alpha, "beta": beta, "trans": trans, "fill": fill, "device": device}
        new = getattr(gc, name)(*operands, c, **options)
        np.testing.assert_array_equal(new, expected)
        assert new.flags.f_contiguous
        getattr(gc, name)(*operands, c, out=c, **options)
        np.testing.assert_array_equal(c, np.where(inside | (fill == "full"), expected, np.nan))


def test_the_imaginary_part_of_a_hermitian_diagonal_is_not_used(device):
    a = np.array([[1 + 2j], [3 - 1j]], "complex64")
    c = np.diag([1 + 5j, complex(1, np.nan)]).astype("complex64")
    assert gc.herk(a, c, beta=2, device=device).tolist() == [[7, 0], [1 - 7j, 12]]
    c[1, 1] = 1 + 5j
    assert gc.herk(a, c, device=device).tolist() == [[6, 0], [1 - 7j, 11]]


@pytest.mark.parametrize("options", [{"alpha": 0}, {"config": gc.Config(split_k=2)}])
def test_a_full_update_in_place_reads_c_before_it_is_overwritten(device, options):
    a, c = integers((72, 128), "float16"), integers((72, 72), "float16", 1)
    expected = options.get("alpha", 1) * a @ a.T + 2 * (np.tril(c) + np.tril(c, -1).T)
    gc.syrk(a, c, beta=2, fill="full", out=c, device=device, **options)
    np.testing.assert_array_equal(c, expected)


def test_a_triangle_that_is_also_used_elsewhere_leaves_the_rest_of_out_alone(device):
    a, out = integers((24, 16), "float16"), np.full((24, 24), 99, "float16")
    function = gc.jit(lambda a: (gc.syrk(a), gc.syrk(a) + 1))
    _, shifted = function(a, out=(out, None), device=device)
    np.testing.assert_array_equal(out, np.where(np.tri(24), a @ a.T, 99))
    np.testing.assert_array_equal(shifted, np.tril(a @ a.T) + 1)


A, Z = TensorSpec((4, 6), "float32"), TensorSpec((4, 6), "complex64")


@pytest.mark.parametrize(
    ("function", "args", "options", "message"),
    [
        (gc.syrk, (A, A), {}, r"c has shape \(4, 6\), but must be square"),
        (gc.syrk, (A, 1.0), {}, r"c has shape \(\), but must be square"),
        (gc.syr2k, (A, TensorSpec((4, 5), "float32")), {}, r"\(4, 6\) and b has shape \(4, 5\)"),
        (gc.herk, (Z,), {"alpha": 1j}, "alpha is complex"),
        (gc.her2k, (Z, Z), {"beta": 1 + 1j}, "beta is complex"),
        (gc.her2k, (A, A), {"alpha": 1j}, "alpha is complex .* a and b are float32"),
        (gc.syrk, (A,), {"precision": 1}, "precision=1 is unknown"),
        (gc.syrk, (A,), {"trans": A}, r"trans is an array of shape \(4, 6\)"),
        (gc.syrk, (A,), {"alpha": 1j}, "result is complex"),
        (gc.syrk, (A,), {"fill": "both"}, "fill='both'"),
        (gc.syrk, (A,), {"trans": "N"}, "trans='N'"),
        (gc.syrk, (A,), {"config": 3}, "config=3"),
        (gc.syrk, (A,), {"alpha": "2"}, "alpha takes arrays and numbers"),
        (gc.syrk, (A,), {"precision": ""}, "precision=''"),
        (gc.syrk, (A,), {"out": TensorSpec((4, 5), "float32")}, r"out has shape \(4, 5\)"),
        (gc.syrk, (A,), {"out": TensorSpec((4, 4), "f32"), "out_dtype": "f16"}, "out is float32"),
        (gc.gemm, (A, 2.0), {}, "not the number 2.0"),
        (gc.gemm, (A, TensorSpec((6, 3), "float32"), A), {}, r"c has shape \(4, 6\).*\(4, 3\)"),
        (
            gc.gemm,
            (A, TensorSpec((6, 3), "float32")),
            {"scale_a": A},
            r"each row of a: shape \(4,\)",
        ),
        (
            gc.gemm,
            (A, TensorSpec((6, 3), "f32")),
            {"scale_b": TensorSpec((3,), "f16")},
            "to float32",
        ),
    ],
)
def test_a_bad_argument_is_named(function, args, options, message):
    with pytest.raises(gc.InvalidProblemError, match=message):
        gc.plan(function, *args, arch="sm_90a", **options)


def test_a_wider_array_as_alpha_leaves_her2k_its_type(device):
    a, b = (np.arange(12).reshape(2, 3, 2) * [1, 1j]).astype(np.complex64)
    result = gc.her2k(a, b, alpha=np.array(2 + 1j), device=device)
    assert result.dtype == np.complex64
    assert np.array_equal(result, blas.cher2k(2 + 1j, a, b, lower=True))
    assert not gc.her2k(a, b * np.nan, alpha=np.array(0j), device=device).any()
