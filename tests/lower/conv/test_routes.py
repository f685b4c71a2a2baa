"""Each route, on the layers that it is for and on the inputs that could break it."""

import numpy as np
import pytest

import gencore as gc
from gencore.runtime.nvrtc import compile_kernel
from gencore.testbed import check

HALO = gc.Config(kernel="halo")
SAME = {"padding": 1}
STEM = {"stride": 2, "padding": 3}


def kernels(plan):
    return [launch.config.kernel for launch in plan.built.program.launches if launch.config]


@pytest.mark.parametrize(
    ("x", "w", "settings", "kernel"),
    [
        ((128, 256, 14, 14), (256, 256, 3, 3), {"stride": 2, **SAME}, "specialized"),
        ((128, 64, 56, 56), (64, 64, 3, 3), SAME, "halo"),
        ((128, 3, 224, 224), (64, 3, 7, 7), STEM, "halo"),
        ((128, 256, 28, 28), (256, 8, 3, 3), {"groups": 32, **SAME}, "halo"),
        ((128, 192, 28, 28), (192, 1, 7, 7), {"groups": 192, "padding": 3}, "direct"),
    ],
)
def test_a_common_layer_gets_its_kernel_without_spills(layer, direction, x, w, settings, kernel):
    plan = layer(x, w, settings).plan(direction)
    assert kernels(plan) == [kernel]
    for launch in plan.launches:
        cubin = compile_kernel(launch.source, "sm_90a")
        assert (launch.name, cubin.spill_bytes, cubin.notices) == (launch.name, 0, ())


@pytest.mark.parametrize("groups", [1, 64])
def test_older_gpus_get_kernels_that_compile(layer, direction, groups):
    plan = layer((8, 64, 9, 9), (64, 64 // groups, 3, 3), {"stride": 2, "groups": groups}).plan(
        direction, arch="sm_80"
    )
    assert all(compile_kernel(launch.source, "sm_80").image for launch in plan.launches)


def test_fp8_is_refused_where_no_kernel_can_convert_it(layer):
    depthwise = layer((4, 32, 9, 9), (32, 1, 3, 3), {"groups": 32}, "float8_e4m3fn")
    with pytest.raises(gc.UnsupportedError, match="needs sm_89"):
        depthwise.plan("fprop", arch="sm_80")


def test_a_strided_dgrad_is_one_launch_without_workspace(layer):
    plan = layer((128, 128, 56, 56), (128, 128, 3, 3), {"stride": 2, **SAME}).plan("dgrad")
    assert (len(plan.launches), plan.workspace_bytes) == (1, 0)


@pytest.mark.parametrize("channels_last", [True, False])
def test_a_1x1_filter_is_a_plain_matrix_product(layer, direction, device, channels_last):
    pointwise = layer((3, 48, 4, 6), (80, 24, 1, 1), {"groups": 2}, channels_last=channels_last)
    pointwise.verify(direction, device)
    if channels_last or direction != "wgrad":
        assert all("window" not in launch.source for launch in pointwise.plan(direction).launches)


@pytest.mark.parametrize(
    ("x", "w", "settings"),
    [
        ((2, 3, 21, 18), (24, 3, 7, 7), STEM),
        ((2, 3, 30, 20), (16, 3, 10, 10), {"stride": 10}),
        ((2, 24, 11, 9), (3, 24, 3, 3), SAME),
        ((2, 1, 90), (16, 1, 10), {"stride": 4, "padding": [(1, 6)]}),
        ((1, 8, 5, 9, 9), (8, 8, 3, 1, 5), {"stride": (1, 2, 2), "dilation": (2, 1, 1)}),
    ],
)
def test_space_folds_into_channels(layer, direction, device, x, w, settings):
    layer(x, w, settings).verify(direction, device, config=HALO)


def test_a_contiguous_stem_folds_too(layer, direction, device):
    stem = layer((2, 3, 21, 18), (24, 3, 7, 7), STEM, channels_last=False)
    stem.verify(direction, device, config=HALO)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("kernel", ["specialized", "multistage", "halo", "direct"])
def test_a_value_that_is_not_finite_stays_in_its_group(layer, direction, device, kernel, value):
    grouped = layer((2, 32, 7, 9), (32, 8, 3, 3), {"groups": 4, **SAME})
    x, w, dy = grouped.arrays()
    x[1, 9, 3, 4] = dy[0, 17, 2, 2] = value
    grouped.verify(direction, device, (x, w, dy), config=gc.Config(kernel=kernel))


@pytest.mark.parametrize("direction", ["fprop", "dgrad"])
def test_a_stems_zero_weights_do_not_spread_a_nan(layer, direction, device):
    stem = layer((2, 3, 21, 18), (24, 3, 7, 7), STEM)
    x, w, dy = stem.arrays()
    x[0, 1, 10, 8] = dy[0, 5, 5, 4] = np.nan
    x[1, 2, 12, 10] = dy[1, 7, 6, 3] = -np.inf
    stem.verify(direction, device, (x, w, dy), config=HALO)


def test_float32_that_cannot_be_split_is_rerouted(layer, direction, device):
    wide = layer((2, 16, 9, 8), (24, 16, 3, 3), {"stride": 2, **SAME}, "float32")
    x, w, dy = wide.arrays()
    x[0, 3, 4, 4] = dy[1, 2, 2, 1] = np.inf
    wide.verify(direction, device, (x, w, dy), config=gc.Config(kernel="specialized"))


@pytest.mark.parametrize("kernel", ["specialized", "multistage", "halo", "direct"])
def test_any_view_works(layer, direction, device, kernel):
    strided = layer((2, 16, 6, 7), (8, 16, 3, 2), SAME)
    x, w, dy = strided.arrays()
    odd = np.zeros(x.size + 1, x.dtype)[1:].reshape(x.shape)
    odd[...] = x
    views = odd[:, ::-1], w[:, :, ::-1], np.broadcast_to(dy[:1], dy.shape)[..., ::-1]
    strided.verify(direction, device, views, config=gc.Config(kernel=kernel))


def test_windows_past_the_reach_of_tma_are_refused_only_if_it_is_asked_for(
    layer, direction, device
):
    dilated = layer((1, 8, 3, 3, 44), (16, 8, 1, 1, 2), {"dilation": 40})
    dilated.verify(direction, device)
    with pytest.raises(gc.UnsupportedError, match=r"up to 32 wide.* are 41 wide"):
        dilated.plan(direction, config=gc.Config(kernel="specialized"))


def test_a_dilation_that_three_axes_cannot_hold_fits_fewer(layer, direction, device):
    config = gc.Config(kernel="specialized")
    layer((2, 8, 700), (16, 8, 3), {"dilation": 300, "padding": 300}).verify(
        direction, device, config=config
    )
    layer((1, 8, 9, 40), (16, 8, 3, 3), {"dilation": 36, "padding": 36}).verify(
        direction, device, config=config
    )


@pytest.mark.parametrize("kernel", ["multistage", "direct"])
def test_an_int8_wgrad_past_32_bits_saturates(layer, device, kernel):
    x = np.full((1, 2, 140_001), -128, "int8")
    config = gc.Config(kernel=kernel)
    dw = gc.conv_wgrad(x, x[..., 1:], (2, 2, 2), config=config, device=device)
    assert (dw == 2**31 - 1).all()


@pytest.mark.parametrize(
    ("config", "settings", "report"),
    [
        (HALO, {"stride": 2}, "needs stride 1"),
        (gc.Config(kernel="direct", stages=3), {}, "has no stages"),
        (gc.Config(kernel="direct", warp=(5, 1, 1)), {}, r"Use one of \(1, 1, 4\)"),
    ],
)
def test_a_kernel_that_cannot_serve_says_why(layer, config, settings, report):
    with pytest.raises(gc.UnsupportedError, match=report):
        layer((2, 64, 9, 9), (64, 64, 3, 3), settings).plan("fprop", config=config)


@pytest.mark.parametrize(
    ("x", "w", "settings", "kernel"),
    [
        ((2, 3, 21, 18), (24, 3, 7, 7), STEM, "halo"),
        ((2, 32, 7, 9), (32, 8, 3, 3), {"groups": 4, **SAME}, "halo"),
        ((2, 16, 7, 9), (16, 1, 3, 3), {"groups": 16, **SAME}, "direct"),
    ],
)
def test_a_folded_or_direct_pass_takes_an_epilogue(
    layer, direction, device, x, w, settings, kernel
):
    fused = layer(x, w, settings)
    function, first, second, *shape = fused.arguments(direction, *fused.arrays())
    channels = (shape[0] if shape else fused.y_shape)[1]

    def biased(first, second, bias):
        sums = function(first, second, *shape, **settings, config=gc.Config(kernel=kernel))
        return gc.relu(sums + bias), gc.sum(sums)

    bias = gc.TensorSpec((channels, 1, 1), "float32")
    assert (verdict := check(biased, first, second, bias, device=device)), verdict


def test_a_large_contiguous_weight_gradient_is_reordered_by_a_copy(device):
    x = gc.TensorSpec((1, 128, 4, 4), "float16")
    arguments, options = (gc.conv_wgrad, x, x, (128, 128, 3, 3)), {"padding": 1, "device": device}
    assert gc.plan(*arguments, **options).launches[-1].name == "pointwise_f16"
    assert check(*arguments, **options)


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize(
    ("dtype", "fields"),
    [
        ("float16", {"kernel": "specialized", "split_k": 4}),
        ("bfloat16", {"kernel": "specialized", "split_k": "stream"}),
        ("float16", {"kernel": "multistage", "split_k": 2}),
        ("float32", {"kernel": "split"}),
        ("float64", {"kernel": "specialized"}),
    ],
)
def test_a_contiguous_pointwise_wgrad_is_read_in_place(layer, device, dtype, fields, groups):
    pointwise = layer((3, 48, 9, 8), (80, 48 // groups, 1, 1), {"groups": groups}, dtype, False)
    config = gc.Config(**fields)
    assert pointwise.plan("wgrad", config=config).launches[0].config
    pointwise.verify("wgrad", device, config=config)


def test_a_sum_over_images_is_not_scaled_image_by_image(layer):
    large = layer((64, 256, 32, 32), (256, 256, 1, 1), {}, "float32", False)
    options = {"precision": "fast", "config": gc.Config(kernel="specialized")}
    assert any("bf16, bf16" in x.source for x in large.plan("wgrad", **options).launches)


def test_a_large_contiguous_strided_dgrad_is_reordered_by_a_copy(layer, device, monkeypatch):
    monkeypatch.setattr("gencore.lower.conv.reordering._FEWEST_PHASED_ELEMENTS", 1000)
    strided = layer((2, 40, 9, 12), (24, 40, 3, 3), {"stride": 2}, channels_last=False)
    assert strided.plan("dgrad").launches[-1].name == "pointwise_f16"
    strided.verify("dgrad", device)


def test_a_strided_dgrad_with_long_sums_is_stored_directly(layer):
    strided = layer((128, 512, 15, 15), (512, 512, 3, 3), {"stride": 2}, channels_last=False)
    assert strided.plan("dgrad").launches[-1].name.startswith("conv2d_dgrad")


@pytest.mark.parametrize("padding", [0, [(0, 3), (0, 0)], 1])
@pytest.mark.parametrize("direction", ["fprop", "wgrad"])
def test_rows_that_a_stride_skips_are_not_packed(layer, device, direction, padding):
    config, settings = gc.Config(kernel="specialized"), {"stride": (3, 2), "padding": padding}
    strided = layer((2, 64, 29, 9), (8, 64, 1, 1), settings, channels_last=False)
    is_lean = strided.plan(direction, config=config).workspace_bytes < 2 * 64 * 29 * 9 * 2
    assert is_lean == (padding == 0)
    strided.verify(direction, device, config=config)


@pytest.mark.parametrize("columns", [16, 32, 48])
def test_a_transposed_result_is_right_for_any_number_of_fragments(device, columns):
    random = np.random.default_rng(0)
    x, dy = (random.integers(-2, 3, (2, c, 8, 8)).astype("float32") for c in (48, 64))
    out = np.zeros((48, 64, 1, 1), "float16").swapaxes(0, 1)
    config = gc.Config(
        kernel="split", threadblock=(64, columns, 64), warp=(64, columns, 32), split_k=1
    )
    gc.plan(gc.conv_wgrad, x, dy, out.shape, out=out, config=config, device=device)(
        x, dy, out.shape, out=out
    )
    assert (out[..., 0, 0] == np.einsum("nchw,nkhw->kc", x, dy)).all()
