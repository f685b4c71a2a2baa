import json
import subprocess
import sys
from pathlib import Path

import pytest

from gencore.cli import compiling
from gencore.core.errors import CompileError
from gencore.runtime.nvrtc import compile_kernel

GENERATE = "generate --instances small.toml -o out"
NAME = "gemm_f16_nt_64x64x64_s2"


def contents():
    return {file.name: file.read_bytes() for file in Path("out").iterdir()}


def manifest():
    return json.loads(Path("out/manifest.json").read_text())


def test_list_prints_the_names_that_match(gencore):
    assert gencore("list '*s2' --instances small.toml") == f"{NAME}\n"


def test_info_names_the_compiler_and_the_folders(gencore, tmp_path):
    assert all(
        word in gencore("info") for word in ("NVRTC      13.", "GPUs", "Cache", str(tmp_path))
    )


def test_the_module_reports_bad_input_without_a_traceback():
    command = [sys.executable, "-m", "gencore", "list", "gem_bf16*"]
    ended = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert ended.returncode == 1
    assert ended.stderr.startswith(
        "gencore: No instance matches 'gem_bf16*'. The nearest are gemm_bf16"
    )


def test_the_manifest_agrees_with_the_compiler(gencore):
    gencore(f"{GENERATE} '*s2' --compile")
    assert set(contents()) == {f"{NAME}.cu", f"{NAME}.cubin", "manifest.json"}
    kernel, (launch,) = manifest()["kernels"][NAME], manifest()["instances"][NAME]["launches"]
    assert (kernel["registers"] > 0, kernel["spill_bytes"]) == (True, 0)
    assert kernel["entry_point"].encode() in contents()[f"{NAME}.cubin"]
    assert list(launch["params"]) == [field["name"] for field in kernel["params"]]
    sizes = "".join(
        f"static_assert(sizeof(gc::Params::{field['name']}) == {field['size_bytes']});"
        for field in kernel["params"]
    )
    total = f"static_assert(sizeof(gc::Params) == {kernel['params_bytes']});"
    assert compile_kernel(contents()[f"{NAME}.cu"].decode() + sizes + total, "sm_90a").image
    ends = [field["offset_bytes"] + field["size_bytes"] for field in kernel["params"]]
    assert [field["offset_bytes"] for field in kernel["params"]] == [0, *ends[:-1]]


@pytest.mark.parametrize("arch", ["sm_90a", "sm_80"])
def test_the_whole_catalogue_is_generated_less_what_the_architecture_cannot_hold(gencore, arch):
    output, names = gencore(f"generate -o out --arch {arch}"), set(gencore("list").split())
    if arch == "sm_80":
        assert output.startswith("Skipped")
        names = {name for name in names if name.endswith("multistage") and "_e" not in name}
    assert set(manifest()["instances"]) == names
    assert {f"{name}.cu" for name in names} <= set(contents())


def test_later_runs_add_to_a_folder(gencore):
    gencore(f"{GENERATE} '*s2' --compile")
    Path("out/notes.txt").write_text("mine")
    gencore(GENERATE)
    assert len(manifest()["instances"]) == 2
    assert manifest()["kernels"][NAME]["registers"]
    assert set(contents()) == {*manifest()["files"], "manifest.json", "notes.txt"}


def test_a_cubin_goes_when_its_source_changes(gencore):
    gencore(f"{GENERATE} '*s2' --compile")
    entries = manifest()
    Path(f"out/{NAME}.cu").unlink()
    entries["files"][f"{NAME}.cu"] = "of an older template"
    Path("out/manifest.json").write_text(json.dumps(entries))
    gencore(f"{GENERATE} '*s2'")
    assert set(contents()) == {f"{NAME}.cu", "manifest.json"}


@pytest.mark.parametrize("name", [f"{NAME}.cu", f"{NAME}.cubin", "manifest.json"])
def test_a_users_file_is_never_overwritten(gencore, name):
    gencore(GENERATE)
    Path("out", name).write_text("mine")
    before = contents()
    assert f"out/{name}" in gencore(f"{GENERATE} --compile", 1)
    assert contents() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--instances impossible.toml", "Use stages <="),
        ("--instances absent.toml", "Cannot read absent.toml"),
        ("--instances small.toml --arch sm_80", "needs sm_90a"),
        ("--arch sm_75", "Use one of sm_80"),
        ("nothing", "No instance matches"),
        ("-o small.toml/out", "small.toml is not a folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(gencore, arguments, message):
    assert message in gencore(f"generate --compile -o out {arguments}", 1)
    assert not Path("out").exists()


def test_a_failed_compile_leaves_nothing(gencore, monkeypatch):
    def refuse(source, arch):
        raise CompileError("planted")

    monkeypatch.setattr(compiling, "compile_kernel", refuse)
    assert "planted" in gencore(f"{GENERATE} --compile", 1)
    assert not Path("out").exists()
