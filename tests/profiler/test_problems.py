from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gencore.core.errors import InvalidProblemError
from gencore.profiler.problems import read_workloads
from gencore.testbed.parameters import format_value, number

FLAGS = {"m": "8", "n": "16", "k": "32", "dtype": "bfloat16"}
FILE = "m,n,k,dtype,beta\n8,16,32,bfloat16,\n64,16,8,float16,0.5\n"
FILE_PROBLEMS = ["gemm_bf16_nt m=8 n=16 k=32", "gemm_f16_nt m=64 n=16 k=8 beta=0.5"]


@pytest.fixture
def read(tmp_path):
    def read(content, **flags):
        file = tmp_path / "problems.csv"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(map(str, read_workloads("gemm", flags, file)))

    return read


def test_lists_and_ranges_multiply_out():
    workloads = read_workloads("gemm", FLAGS | {"k": "8, 512:1536:512", "layout": "nt,NN"}, None)
    assert [(w.sizes["k"], w.variant["layout"]) for w in workloads] == [
        (k, layout) for k in (8, 512, 1024, 1536) for layout in ("nt", "nn")
    ]


@settings(derandomize=True)
@given(st.complex_numbers(allow_nan=False, allow_infinity=False, max_magnitude=1e30))
def test_a_scalar_survives_being_written_and_read(value):
    assert number(format_value(value)) == value


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("k", "512:", "is not a range"),
        ("k", "1:9:0", "is not a range"),
        ("k", "1:2:3:4", "is not a range"),
        ("k", "1:999999999999", "more than 10,000 values"),
        ("k", "4,096", "a comma separates values"),
        ("k", "8,,16", "must be a positive whole number"),
        ("k", "0", "must be a positive whole number"),
        ("k", "1e3", "must be a positive whole number"),
        ("alpha", "nan", "must be a number"),
        ("out_dtype", "half", "cannot be 'half'"),
        ("layout", "xy", "must be one of nt"),
    ],
)
def test_a_malformed_value_is_reported_with_its_flag(name, text, message):
    with pytest.raises(InvalidProblemError, match=f"^--{name.replace('_', '-')} .*{message}"):
        read_workloads("gemm", FLAGS | {name: text}, None)


def test_a_missing_size_is_reported_with_its_flag():
    with pytest.raises(InvalidProblemError, match=r"^--n is missing"):
        read_workloads("gemm", {"m": "8", "k": "8", "dtype": "f16"}, None)


@pytest.mark.parametrize(
    "content",
    [
        FILE,
        FILE.encode("utf-8-sig"),
        FILE.replace(",", ";"),
        FILE.upper(),
        FILE.replace("\n", "\r\n"),
        FILE.replace("\n", "\r"),
        "\n,,,\n" + FILE.replace("\n", "\n,,,,\n\n"),
        ";;;\n" + FILE.replace(",", ";"),
        FILE.replace("\n", ",,\n"),
        FILE.replace(",", " , "),
        FILE.replace("64", "64.0"),
        FILE.replace("\n", ",Notes\n"),
        FILE.replace("float16,0.5", '"float16","0.5"'),
    ],
    ids=lambda content: "",
)
def test_a_file_is_read_as_spreadsheets_save_it(read, content):
    assert read(content) == FILE_PROBLEMS


@pytest.mark.parametrize("operation", ["conv1d_dgrad", "conv2d_dgrad", "conv3d_dgrad"])
def test_the_example_files_are_read(operation):
    file = Path(__file__).parents[2] / "examples" / "problems" / f"{operation}.csv"
    assert len(set(map(str, read_workloads(operation, {}, file)))) == 15


def test_flags_give_what_the_file_leaves_out(read):
    assert read(FILE, batch="2,3")[1] == "gemm_bf16_nt m=8 n=16 k=32 batch=3"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no problems"),
        (FILE.encode("utf-16"), "is not UTF-8"),
        (FILE.replace(",", "\t"), "line 1: .* commas or semicolons"),
        (FILE.replace("beta", "betta"), "line 1: 'betta' is not a column"),
        (FILE.replace("beta", "k"), "line 1: k is given by another column"),
        (FILE.replace("64", "4.000"), "line 3: m must be a positive whole number"),
        (FILE.replace("64", '"4,096"'), "line 3: m must be .* no separators"),
        (FILE.replace("0.5", "0,5"), "line 3: '5' is under no column"),
        (FILE.replace(",", ";").replace("0.5", "0,5"), "line 3: beta must be a number such as"),
        (FILE.replace("64,", ""), "line 3: it has 4 cells"),
        (FILE.replace("32", ""), "line 2: k is missing"),
        (FILE.replace("0.5", "1j"), "line 3: .*complex"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_malformed_file_is_reported_with_its_line(read, content, message):
    with pytest.raises(InvalidProblemError, match=f"problems.csv.*{message}"):
        read(content)
