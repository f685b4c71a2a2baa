"""The package works away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "checkout"
    for name in ("gencore", "instances", "templates"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=ignored)
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_a_wheel_built_from_the_sdist_has_every_file_and_generates_kernels(checkout, tmp_path):
    sources = {
        Path(folder, name).relative_to(checkout).as_posix()
        for folder, _, names in os.walk(checkout / "gencore", followlinks=True)
        for name in names
    }
    built = python("-m", "build", "--no-isolation", cwd=checkout)
    assert built.returncode == 0, built.stdout + built.stderr
    with zipfile.ZipFile(*checkout.glob("dist/*.whl")) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("gencore/")} == sources
        wheel.extractall(tmp_path / "site")
    shutil.rmtree(checkout)

    name = "gemm_f16_nt_64x64x64_w64x64_s2"
    ran = python("-m", "gencore", "generate", name, "--compile", "-o", "out", cwd=tmp_path / "site")
    assert ran.returncode == 0, ran.stderr
    assert (tmp_path / "site" / "out" / f"{name}.cubin").stat().st_size


def test_the_build_fails_where_git_has_symbolic_links_off(checkout):
    (checkout / "gencore/templates").unlink()
    (checkout / "gencore/templates").write_text("../templates")
    built = python("-m", "build", "--no-isolation", "--wheel", cwd=checkout)
    assert built.returncode
    assert "core.symlinks" in built.stdout + built.stderr
