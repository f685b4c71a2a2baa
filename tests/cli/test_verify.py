import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gencore.runtime import driver

VERIFY = "verify --instances small.toml --device emulator -j1"


def rows(name="sweep.csv"):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_the_first_and_last_lines_name_the_device_that_was_found(gencore, monkeypatch):
    monkeypatch.delenv("GENCORE_DEVICE", raising=False)
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    first, *table, last = gencore("verify --quick --instances small.toml").splitlines()
    assert first.startswith("Verifying on the emulator")
    assert last.startswith("3 passed, 0 failed, 0 skipped on the emulator")
    assert table[-1].split()[:5] == ["gemm", "float16", "specialized", "1", "3"]


def test_a_missing_compiler_is_one_error_before_any_case(gencore, monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", str(tmp_path / "absent"))
    (line,) = gencore(VERIFY, 1).splitlines()
    assert line.startswith("gencore: The emulator needs a C++ compiler")


def test_skips_are_counted_apart_and_a_run_of_nothing_else_fails(gencore):
    command = "verify --instances impossible.toml --device emulator -j1 --problem 'm=8 n=8 k=8'"
    assert "1 passed, 0 failed, 1 skipped" in gencore(command)
    assert "Nothing ran: 0 passed, 0 failed, 1 skipped" in gencore(f"{command} '*s30'", 1)


def test_a_failure_prints_a_command_that_reproduces_it(gencore):
    output = gencore(f"{VERIFY} '*s3' --problem 'm=8 n=8 k=8 alpha=0' --seed 5 --junit j.xml", 1)
    (command,) = (line.strip() for line in output.splitlines() if "gencore verify" in line)
    assert command in gencore(command.removeprefix("gencore"), 1)
    assert "--seed 5" in command
    assert len(list(Path("gencore-failures").iterdir())) == 2
    assert ElementTree.parse("j.xml").find("*/testcase/failure").text == command


def test_shards_share_out_the_instances(gencore):
    for i in (1, 2):
        gencore(f"{VERIFY} --problem 'm=8 n=8 k=8' --shard {i}/2 --csv {i}.csv")
    assert [row["instance"][-2:] for row in rows("1.csv") + rows("2.csv")] == ["s2", "s3"]


def test_an_interrupted_sweep_keeps_its_results_and_resumes(gencore):
    command = f"{VERIFY} *s2 --exhaustive --csv sweep.csv --junit sweep.xml --resume"
    process = subprocess.Popen(
        [sys.executable, "-m", "gencore", *command.split()],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not (Path("sweep.csv").exists() and rows()):
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    assert b"not run" in process.communicate()[0]
    assert process.returncode == 130
    kept = rows()
    with Path("sweep.csv").open("a") as file:
        file.write("1,emulator,cut off by a ki")

    assert f"{len(kept)} done earlier" in gencore(command)
    assert rows()[: len(kept)] == kept
    suite = ElementTree.parse("sweep.xml").find("testsuite")
    assert len({row["command"] for row in rows()}) == len(rows()) == len(suite) > len(kept)
    assert {row["status"] for row in rows()} == {"passed"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--quick --exhaustive", "only one of"),
        ("--problem 64x64", "Write a problem as"),
        ("--problem 'm=8 n=8'", "k is missing"),
        ("--problem 'm=8 n=8 k=-1'", "k must be a positive whole number"),
        ("--problem 'm=8 n=8 k=8 alpha=1j'", "complex"),
        ("--shard 0/2", "I from 1 to N"),
        ("--shard 3/3", "nothing to do"),
        ("--resume", "needs --csv"),
        ("--csv small.toml", "will not be overwritten"),
        ("--csv small.toml --resume", "is not as `gencore verify --csv` wrote it"),
        ("--csv new.csv --resume --junit small.toml", "will not be overwritten"),
        ("--csv absent/new.csv", "absent is not a folder"),
        ("--csv same --junit same", "named twice"),
        ("--device tpu", "is not a device"),
    ],
)
def test_bad_input_is_refused_before_any_work(gencore, arguments, message):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    output = gencore(f"{VERIFY} {arguments}", 1)
    assert message in output
    assert "Verifying" not in output
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
