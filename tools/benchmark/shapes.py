"""Seeded rows that are not in workloads.csv, shaped like the layers of real models."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

from gencore.core.dtypes import dtype_of

from .floor import floor_us
from .rows import Row, listed_rows

_MAX_FLOOR_US = 1500  # Keeps a row within a fraction of a second and a few gigabytes.
_WIDTHS = (384, 512, 768, 1024, 1280, 1536, 2048, 2560, 3072, 3584, 4096, 5120, 7168, 8192)
_LAYOUTS = ("nt", "nt", "nt", "nn", "nn", "tn", "tt")
_PASSES = ("conv_fprop", "conv_dgrad", "conv_wgrad")


def generated_rows(count: int, seed: int) -> list[Row]:
    """Distinct rows of every suite. A larger count only adds rows at the end."""
    random = Random(seed)
    seen = set(map(str, listed_rows()))
    rows: list[Row] = []
    while len(rows) < count:
        (family,) = random.choices(list(_FAMILIES), list(_FAMILIES.values()))
        row = family(random)
        row = replace(row, floor_us=round(floor_us(row), 1))
        if row.floor_us <= _MAX_FLOOR_US and str(row) not in seen:
            seen.add(str(row))
            rows.append(row)
    return rows


def _row(suite: str, op: str, dtype: str, peer: str, **fields: object) -> Row:
    problem = " ".join(f"{name}={value}" for name, value in fields.items() if value is not None)
    return Row(suite, op, dtype_of(dtype), problem, peer, None, 0)


def _half(random: Random) -> str:
    return random.choice(("bf16", "f16"))


def _tokens(random: Random) -> int:
    """A decoding step's batch, or a batch of sequences."""
    if random.random() < 0.25:
        return random.choice((1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 192))
    return random.choice((1, 2, 3, 4, 8, 16)) * random.choice((128, 200, 256, 384, 512, 1024, 2048))


def _linear(random: Random) -> tuple[int, int, int]:
    """The m, n and k of a transformer's projection or feed-forward layer."""
    width = random.choice(_WIDTHS)
    inner = round(width * random.choice((1, 1.25, 1.5, 8 / 3, 3, 3.5, 4)) / 128) * 128
    n, k = random.sample((width, inner), 2)
    return _tokens(random), n, k


def _transformer(random: Random) -> Row:
    (m, n, k), layout = _linear(random), random.choice(_LAYOUTS)
    if layout[0] == "t":  # A weight gradient sums over the tokens.
        m, k = k, max(m, 256)
    return _row("dense", "gemm", _half(random), "cublas", m=m, n=n, k=k, layout=layout)


def _attention(random: Random) -> Row:
    b = random.choice((1, 2, 4, 8, 32)) * random.choice((8, 12, 16, 32))
    length, depth = random.choice((64, 128, 256, 512, 1024, 2048)), random.choice((32, 64, 80, 128))
    n, k, layout = random.choice(
        ((length, depth, "nt"), (depth, length, "nn"), (depth, length, "tn"))
    )
    return _row("dense", "gemm", _half(random), "cublas", b=b, m=length, n=n, k=k, layout=layout)


def _vocabulary(random: Random) -> Row:
    words = random.choice((1001, 10001, 21843, 28996, 30522, 32001, 50265, 51865))
    m, width = max(_tokens(random), 256), random.choice(_WIDTHS[:7])
    n, k, layout = random.choice(((words, width, "nt"), (width, words, "nn")))
    return _row("ragged", "gemm", _half(random), "torch.compile", m=m, n=n, k=k, layout=layout)


def _quantised(random: Random) -> Row:
    (m, n, k), layout = _linear(random), random.choice(("nt", "nt", "nt", "nn"))
    return _row(
        "8bit", "gemm", random.choice(("e4m3", "s8")), "cublas", m=m, n=n, k=k, layout=layout
    )


def _wide(random: Random) -> Row:
    suite, dtype, precision = random.choice(
        (
            *[("fp32", "f32", None)] * 2,
            ("fp32", "c64", None),
            ("fp32-fast", "f32", "fast"),
            ("tf32-fp64", "f32", "tf32"),
            ("tf32-fp64", "f64", None),
            ("tf32-fp64", "c128", None),
        )
    )
    m, n, k = random.choices((*_WIDTHS, 1000, 2000, 3000), k=3)
    layout = random.choice(_LAYOUTS)
    return _row(suite, "gemm", dtype, "cublas", m=m, n=n, k=k, layout=layout, precision=precision)


def _covariance(random: Random) -> Row:
    n, k = random.choice((200, 1000, *_WIDTHS)), random.choice((64, 256, 20000, *_WIDTHS))
    dtype, ending = random.choice(("f32", "c64", "f64", "c128", "bf16")), random.choice(("k", "2k"))
    if dtype == "bf16":
        return _row("rank16", f"syr{ending}", dtype, "cublas gemm", n=n, k=k, fill="full")
    suite = "rank32" if dtype in ("f32", "c64") else "rank64"
    return _row(suite, ("her" if dtype[0] == "c" else "syr") + ending, dtype, "cublas", n=n, k=k)


def _convolution(
    random: Random,
    suite: str,
    batches: tuple[int, ...],
    channels: tuple[int, int],
    sizes: tuple[int, ...],
    taps: int,
    stride: int = 1,
    groups: int | None = None,
) -> Row:
    dtype = "f32" if suite == "conv" and random.random() < 0.15 else _half(random)
    return _row(
        "conv32" if dtype == "f32" else suite,
        random.choice(_PASSES),
        dtype,
        "cudnn",
        n=random.choice(batches),
        c=channels[0],
        k=channels[1],
        input="x".join(map(str, sizes)),
        filter="x".join([str(taps)] * len(sizes)),
        stride=stride,
        pad=taps // 2,
        groups=groups,
        layout="nchw" if len(sizes) == 2 and random.random() < 0.15 else None,
    )


def _resnet(random: Random) -> Row:
    stage = random.randrange(4)
    size, width = random.choice((160, 224, 256, 320, 384)) // 4 >> stage, 64 << stage
    c, k, taps, stride = random.choice(
        ((1, 1, 3, 1), (1, 1, 3, 1), (1, 4, 1, 1), (4, 1, 1, 1), (1, 2, 3, 2), (2, 4, 1, 2))
    )
    channels = (c * width, k * width)
    return _convolution(random, "conv", (8, 32, 64, 96, 256), channels, (size, size), taps, stride)


def _unet(random: Random) -> Row:
    level = random.randrange(4)
    size = random.choice((64, 96, 128, 256)) >> level
    width = random.choice((64, 96, 128, 320)) << level
    channels = (width * random.choice((1, 1, 2)), width)
    return _convolution(random, "conv", (1, 2, 4, 8, 16), channels, (size, size), 3)


def _audio(random: Random) -> Row:
    channels = random.choice(
        ((80, 384), (128, 1280), (256, 256), (512, 512), (768, 768), (192, 384))
    )
    sizes, taps = (random.choice((500, 1500, 3000, 8192, 16000)),), random.choice((3, 3, 5, 7, 11))
    return _convolution(
        random, "conv", (1, 4, 16, 32), channels, sizes, taps, random.choice((1, 2))
    )


def _volume(random: Random) -> Row:
    level = random.randrange(4)
    sizes = tuple(
        size >> level for size in random.choice(((96,) * 3, (64, 128, 128), (16, 56, 56)))
    )
    stride = random.choice((1, 1, 2))
    channels = (32 << level, 32 * stride << level)
    return _convolution(random, "conv-awkward", (1, 2, 4), channels, sizes, 3, stride)


def _mobile(random: Random) -> Row:
    """A stem, or a grouped or depthwise layer."""
    stage, batches = random.randrange(4), (16, 32, 64, 256)
    if random.random() < 0.3:
        channels, sizes = (3, random.choice((32, 64))), (random.choice((224, 256, 320)),) * 2
        return _convolution(
            random, "conv-awkward", batches, channels, sizes, random.choice((3, 7)), 2
        )
    width, sizes = random.choice((96, 128)) << stage, (56 >> stage,) * 2
    taps, groups = random.choice(((3, width), (5, width), (7, width), (3, 32), (3, 8)))
    return _convolution(random, "conv-awkward", batches, (width, width), sizes, taps, 1, groups)


def _small_dgrad(random: Random) -> Row:
    channels = (random.choice((32, 64, 128, 256)), random.choice((32, 64, 128)))
    sizes = (random.choice((4, 6, 8, 12)),) * random.randint(1, 3)
    taps, stride = random.choice(((1, 1), (1, 2), (3, 1)))
    row = _convolution(random, "dgrad-small", (8, 32, 64), channels, sizes, taps, stride)
    return replace(row, op="conv_dgrad")


def _fused(random: Random) -> Row:
    if random.random() < 0.6:
        m, n, k = _linear(random)
        return _row("fused", "gemm_bias_gelu", "bf16", "cublas", m=m, n=n, k=k, layout="nt")
    op, peer = random.choice(
        (("dgrad_drelu", "cudnn graph"), ("dgrad_drelu_dbn", "cudnn + torch.compile"))
    )
    problem = _resnet(random).problem.replace(" layout=nchw", "").replace("stride=2", "stride=1")
    return Row("fused", op, dtype_of("f16"), problem, peer, None, 0)


_FAMILIES: dict[Callable[[Random], Row], int] = {  # With their shares, in percent.
    _transformer: 20,
    _attention: 5,
    _vocabulary: 3,
    _quantised: 8,
    _wide: 12,
    _covariance: 12,
    _resnet: 11,
    _unet: 7,
    _audio: 6,
    _volume: 4,
    _mobile: 4,
    _small_dgrad: 4,
    _fused: 4,
}
