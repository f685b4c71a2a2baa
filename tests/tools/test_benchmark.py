import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gencore.core.dtypes import dtype_of
from gencore.core.errors import UnsupportedError
from gencore.kernel.config import Config
from tools.benchmark.floor import floor_us
from tools.benchmark.operands import input_specs
from tools.benchmark.report import read_targets, result_line, suite_lines, winner_lines
from tools.benchmark.results import Result, append_result, read_results
from tools.benchmark.rows import UsageError, contiguous, listed_rows, select
from tools.benchmark.shapes import generated_rows

ROWS = listed_rows()
RAGGED = select(ROWS, ["ragged"])


def timed(row, ratio, config=None):
    return Result.of(row, config, "ok", gencore_us=100.0, peer_us=100.0 * ratio, error=1e-3)


def test_every_suite_has_rows_and_targets():
    assert {row.suite for row in ROWS} == set(read_targets())


def test_contiguous_rows_are_the_2d_convolutions_in_another_layout():
    rows = contiguous(select(ROWS, ["dense", "conv", "fused"]))
    assert len(rows) == len(select(ROWS, ["conv"]))
    assert all(spec.strides[-1] == 1 for row in rows for spec in input_specs(row)[:1])


def test_a_filter_matches_whole_words():
    assert [row.size("m") for row in select(ROWS, ["dense"], ["m=1 k=4096", "m=256"])] == [1, 256]


def test_a_filter_may_name_a_suite_that_a_few_generated_rows_lack():
    rows = generated_rows(1, 0)
    assert select(rows, read_targets()) == rows


@pytest.mark.parametrize(("suites", "texts"), [(["dens"], []), (["dense"], ["m=7"])])
def test_a_filter_that_matches_nothing_is_refused(suites, texts):
    with pytest.raises(UsageError, match=r"'dens'|m=7"):
        select(ROWS, suites, texts)


@pytest.mark.parametrize(
    ("text", "strides"),
    [
        ("gemm bf16 m=16 n=6144", [(4096, 1), (1, 4096)]),
        ("gemm f16 layout=tn", [(1, 4096), (4096, 1)]),
        ("syrk f32 n=496", [(1, 496), (1, 496)]),
        ("conv_dgrad f16 input=28", [(3584, 1, 128), (768, 1, 256)]),
    ],
)
def test_operands_are_stored_as_the_row_says(text, strides):
    (row,) = select(ROWS, texts=[text])
    assert [spec.strides for spec in input_specs(row)] == strides


def test_the_floor_of_generated_rows_follows_the_rule_of_the_listed_ones():
    listed = [row.floor_us for row in ROWS]
    assert list(map(floor_us, ROWS)) == pytest.approx(listed, rel=0.01, abs=0.06)


def test_a_suite_is_judged_by_its_geometric_mean():
    _, line = suite_lines(list(map(timed, RAGGED, (0.5, 1, 2, 8))), ROWS)
    assert line.split() == ["ragged", "4/4", "1.682", "0.50", "1.20", "1.50", "2.00", "target"]


def test_a_suite_with_a_row_that_did_not_run_reaches_nothing():
    refused = Result.of_error(RAGGED[0], None, UnsupportedError("Too\nlarge."))
    _, line = suite_lines([refused, *(timed(row, 9) for row in RAGGED[1:])], ROWS)
    assert (line.split()[1], line.split()[-1]) == ("3/4", "incomplete")
    assert "UNSUPPORTED" in result_line(refused)


def test_a_sweep_names_the_winner_and_what_the_default_loses():
    row = ROWS[0]
    results = [timed(row, 1), timed(row, 1.25, Config(stages=3)), timed(row, 0.5, Config(stages=2))]
    winner, summary = winner_lines(results)
    assert "Config(stages=3) is 1.25x" in winner
    assert "1.250x the best" in summary


def test_a_later_result_in_a_file_replaces_an_earlier_one(tmp_path):
    path, config = tmp_path / "results.csv", Config(threadblock=(128, 256, 64))
    kept = [timed(ROWS[0], 2), timed(ROWS[0], 3, config)]
    for result in (Result.of_error(ROWS[0], None, RuntimeError('a, "b"')), *kept):
        append_result(path, result)
    assert read_results(path) == kept


def test_a_file_of_something_else_is_refused(tmp_path):
    (tmp_path / "other.csv").write_text("name,age\nx,1\n")
    with pytest.raises(UsageError, match="Line 2"):
        read_results(tmp_path / "other.csv")


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_generated_rows_are_repeatable_distinct_and_unlisted(seed):
    rows = generated_rows(100, seed)
    assert rows[:20] == generated_rows(20, seed) != generated_rows(20, seed + 1)
    assert len(set(map(str, rows)) - set(map(str, ROWS))) == 100
    assert all(math.prod(spec.shape) > 0 for row in rows for spec in input_specs(row))


def test_generated_rows_cover_every_suite_and_layout():
    rows = generated_rows(200, 0)
    assert {row.suite for row in rows} == set(read_targets())
    assert {row.fields.get("layout") for row in rows} == {None, "nt", "nn", "tn", "tt", "nchw"}


@pytest.mark.parametrize("name", ["float16", "float32", "complex128"])
def test_the_check_notices_one_missing_term_or_one_nan(name):
    torch = pytest.importorskip("torch")
    from tools.benchmark.check import Checker

    torch.manual_seed(0)
    a, b = torch.randn(2, 64, 64, dtype=getattr(torch, name))
    checker = Checker(replace(ROWS[0], dtype=dtype_of(name)), (a, b))
    hole = torch.zeros_like(a)
    hole[-1, -1] = math.nan
    assert checker.check(torch.matmul).passed
    assert not checker.check(lambda a, b: a[:, 1:] @ b[1:]).passed
    assert not checker.check(lambda a, b: a @ b + hole).passed
