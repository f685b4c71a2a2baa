"""The reports, from made-up times."""

import csv
import re

import pytest

from gencore.catalogue import Instance
from gencore.kernel.config import Config
from gencore.profiler import report, table
from gencore.profiler.measurement import Entry, Measurement
from gencore.profiler.problems import read_workloads
from gencore.profiler.roofline import Roofline
from gencore.testbed import Case, Outcome, files

(WORKLOAD,) = read_workloads("gemm", {"m": "1000", "n": "1000", "k": "1000", "dtype": "f16"}, None)
ROOFLINE = Roofline(1e15, 2e12)
HOSTILE = "=cmd()<script>alert(1)</script>\nsecond line"


def measurement(stages, microseconds):
    config = Config(
        kernel="specialized", threadblock=(128, 64, 64), warp=(64, 64, 64), stages=stages
    )
    entry = Entry(1, WORKLOAD, Case(Instance(WORKLOAD.variant, config), WORKLOAD.sizes))
    outcome = Outcome("passed") if microseconds else Outcome("failed", HOSTILE)
    return Measurement(entry, outcome, config, microseconds, ROOFLINE)


MEASUREMENTS = [measurement(2, None), measurement(3, 20.0), measurement(4, 10.0)]


def test_rates_follow_from_the_time():
    fastest = MEASUREMENTS[-1]
    assert (fastest.tflops, fastest.gbps, fastest.roofline_share) == pytest.approx((200, 600, 0.3))


def test_a_rank_update_counts_one_operand_and_one_triangle():
    (update,) = read_workloads("syrk", {"n": "10", "k": "4", "beta": "1", "dtype": "f32"}, None)
    assert update.call.size_bytes == 4 * (40 + 55 + 55)


def test_the_csv_has_cutlass_profilers_columns_and_no_formulas(tmp_path):
    with files.appending(tmp_path / "p.csv", table.columns("gemm")) as append:
        for each in MEASUREMENTS:
            append(table.row(each, "H100"))
    failed, _, fastest = csv.DictReader((tmp_path / "p.csv").read_text().splitlines())
    assert (failed["Disposition"], failed["reason"][:2], failed["Runtime"]) == ("failed", "'=", "")
    names = ("A", "B", "cta_m", "warps_m", "batch_count", "Runtime", "GFLOPs")
    assert [fastest[name] for name in names] == [
        "f16:row",
        "f16:column",
        "128",
        "8",
        "1",
        "0.01",
        "200000",
    ]


def test_the_page_ranks_plots_escapes_and_fetches_nothing():
    page = report.html(MEASUREMENTS, "gemm", HOSTILE)
    assert re.findall(r'<tr class="\w+"><td class="text">\w+_s(\d)', page) == ["4", "3", "2"]
    assert (page.count("<svg"), page.count("<circle")) == (2, 3)
    assert "<script" not in page
    assert not re.search(r"src=|url\(|://", page)
