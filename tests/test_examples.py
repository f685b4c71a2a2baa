"""Every example runs, and its own checks hold."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs(device, path, monkeypatch, capsys):
    monkeypatch.setenv("GENCORE_DEVICE", device)
    try:
        runpy.run_path(str(path), run_name="__main__")
    except ModuleNotFoundError as error:
        if error.name not in ("cupy", "torch", "torchvision"):
            raise
        pytest.skip(f"needs {error.name}")
    assert capsys.readouterr().out
