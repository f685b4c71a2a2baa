import pytest

from gencore.catalogue import find_instance, read_instances, select
from gencore.core.dtypes import BF16, F16
from gencore.core.errors import InvalidProblemError
from gencore.kernel.config import Config
from gencore.ops.gemm import Gemm

ENTRY = """
[[gemm]]
dtype = ["float16", "bfloat16"]
layout = ["nt", "nn"]
threadblock = [[128, 256, 64]]
warp = [[64, 256, 64]]
stages = [3, 4]
"""
FILE = "version = 1\n" + ENTRY


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        file = tmp_path / "mine.toml"
        file.write_text(text, encoding)
        return read_instances(file)

    return read


def test_lists_multiply_out_and_names_follow_from_the_fields(read):
    instances = {instance.name: instance for instance in read(FILE, "utf-8-sig")}
    assert len(instances) == 8
    assert instances["gemm_bf16_nt_128x256x64_w64x256_s4"].config == Config(
        threadblock=(128, 256, 64), warp=(64, 256, 64), stages=4
    )


def test_every_unusual_field_shows_in_the_name(read):
    (instance,) = read("""
        version = 1
        [[syr2k]]
        dtype = "e4m3"
        dtype_b = "e5m2"
        out_dtype = "float32"
        precision = "fast"
        fill = "upper"
        threadblock = [64, 128, 128]
        warp = [64, 128, 64]
        stages = 2
        cluster = [1, 2]
        schedule = "pingpong"
        split_k = 3
    """)
    assert (
        instance.name
        == "syr2k_e4m3xe5m2_to_f32_fast_nn_upper_64x128x128_w64x128x64_s2_c1x2_pingpong_k3"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no version"),
        (FILE.replace("1\n", "2\n", 1), "version 2"),
        ("version = 1", "no instances"),
        (FILE + "stages = ", "not TOML.*end of document"),
        (FILE.replace("[[gemm]]", "[gemm]"), "double brackets"),
        (FILE.replace("gemm", "gemv"), "'gemv' is not an operation"),
        (FILE.replace("stages", "stage"), "entry 1: 'stage' is not a key"),
        (FILE.replace("float16", "half", 1), "dtype cannot be 'half'"),
        (FILE.replace("float16", "int32", 1), "dtype cannot be 'int32'"),
        (FILE.replace('"nn"', '"../x"'), "layout must be one of"),
        (FILE.replace("[128, 256, 64]", "[128, 256]"), "threadblock must be 3 positive"),
        (FILE.replace("[3, 4]", "[]"), "stages is an empty list"),
        (FILE.replace("[3, 4]", "2.5"), "stages must be a positive integer"),
        (FILE.replace("[3, 4]", str(list(range(1, 3000)))), "multiply out to 11,996"),
        (FILE.replace("dtype =", "#"), "dtype is missing"),
        (FILE.replace("threadblock =", "#"), "threadblock is missing"),
        (FILE + ENTRY, "entry 2: gemm_f16.* is there twice"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_a_malformed_file_is_refused_with_its_name_and_the_cause(read, text, message):
    with pytest.raises(InvalidProblemError, match=f"mine.toml.*{message}"):
        read(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidProblemError, match=r"absent\.toml: No such file"):
        read_instances(tmp_path / "absent.toml")


@pytest.mark.parametrize(
    ("pattern", "hint"), [("gemm_bf61*", "gemm_bf16_"), ("bf16", r"'\*bf16\*' matches 4")]
)
def test_a_pattern_that_matches_nothing_suggests_names(read, pattern, hint):
    with pytest.raises(InvalidProblemError, match=hint):
        select(read(FILE), pattern)


def test_a_named_instance_serves_only_its_own_type():
    instance = find_instance("gemm_bf16_nt_128x256x64_w64x256_s4")
    shapes = ((8, 8), (8, 8))
    assert instance.config_for(Gemm(shapes, (BF16, BF16), "default")).stages == 4
    with pytest.raises(InvalidProblemError, match=r"bfloat16.*but this call.*\(float16"):
        instance.config_for(Gemm(shapes, (F16, F16), "default"))
