import csv
import json
from pathlib import Path

import pytest

from gencore.runtime import driver

PROBLEM = "gemm --m 72 --n 64 --k 128 --dtype float16"


def test_every_applicable_instance_is_verified_and_on_a_gpu_ranked(gencore, device):
    output = gencore(
        f"profile {PROBLEM} --layout nt,tn --instances small.toml --device {device} "
        "--csv p.csv --html p.html"
    )
    rows = list(csv.DictReader(Path("p.csv").read_text().splitlines()))
    names = [
        f"gemm_f16_{layout}_64x64x64_s{stages}" for layout in ("nt", "tn") for stages in (2, 3)
    ]
    assert sorted(row["Operation"] for row in rows) == ["default", "default", *names]
    assert {(row["Disposition"], row["Flops"], row["Bytes"]) for row in rows} == {
        ("passed", str(2 * 72 * 64 * 128), str(2 * (72 * 128 + 128 * 64 + 72 * 64)))
    }
    assert all(bool(row["Runtime"]) == (device == "cuda") for row in rows)
    assert output.splitlines()[-1].startswith("Best for" if device == "cuda" else "3 of 3 passed")
    assert all(name in Path("p.html").read_text() for name in names)


def test_a_problem_that_is_too_large_is_skipped(gencore, device):
    output = gencore(
        f"profile gemm --m 64,2000000000 --n 64 --k 640 --dtype f16 --pattern '*s2' "
        f"--instances small.toml --device {device} --no-timing"
    )
    assert "2 passed, 0 failed, 2 skipped" in output
    assert "too large" in output.splitlines()[-1]


def test_a_problem_that_no_instance_can_run_fails(gencore):
    command = f"profile {PROBLEM} --instances impossible.toml --pattern '*s30' --device emulator"
    assert "No instance ran" in gencore(command, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dtype int8", "No instance applies to gemm_s8_nt"),
        ("--k 64:32", "--k 64:32 is not a range"),
        ("--html small.toml", "will not be overwritten"),
    ],
)
def test_bad_input_is_refused_before_any_work(gencore, arguments, message):
    output = gencore(f"profile {PROBLEM} --instances small.toml --device emulator {arguments}", 1)
    assert output.startswith("gencore: ")
    assert message in output


@pytest.mark.parametrize("command", ["profile", "tune"])
def test_with_no_gpu_the_error_names_the_emulator(gencore, command, monkeypatch):
    if driver.gpu_count():
        pytest.skip("needs a machine with no GPU")
    monkeypatch.delenv("GENCORE_DEVICE", raising=False)
    assert "--device emulator" in gencore(f"{command} {PROBLEM}", 1)


def test_tune_stores_the_winner_that_it_names_last(gencore, device):
    last = gencore(f"tune {PROBLEM} --device {device}").splitlines()[-1]
    (file,) = Path("tuning").iterdir()
    assert f"threadblock={tuple(json.loads(file.read_text())['config']['threadblock'])}" in last


@pytest.mark.parametrize(
    "types", ["--dtype f16", "--dtype s8 --out-dtype s8 --overflow wrap,saturate"]
)
def test_a_data_gradient_is_exact_on_every_instance_that_applies(gencore, device, types):
    Path("dgrad.csv").write_text("input;filter;stride;pad\n7x7;1;2;0\n14x14;3;1;1\n")
    size = "--n 1 --c 64 --k 128" if device == "emulator" else "--n 128 --c 256 --k 128"
    gencore(
        f"profile conv2d_dgrad --problems dgrad.csv {size} {types} --data integer --no-timing "
        f"--device {device} --csv p.csv"
    )
    rows = csv.DictReader(Path("p.csv").read_text().splitlines())
    passed = {
        row["Operation"].replace("_to_s8", "") for row in rows if row["Disposition"] == "passed"
    }
    assert passed >= set(gencore(f"list 'conv2d_dgrad_{types.split()[1]}_nhwc*'").split())
