import shlex

import pytest
from typer.testing import CliRunner

from gencore.cli import app

SMALL = """
version = 1

[[gemm]]
kernel = "specialized"
dtype = "float16"
threadblock = [64, 64, 64]
stages = [2, 3]
cluster = [1, 1]
schedule = "cooperative"
"""


@pytest.fixture
def gencore(tmp_path, monkeypatch):
    """Runs a command beside small.toml and impossible.toml, and checks its status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GENCORE_TUNING_DIR", str(tmp_path / "tuning"))
    (tmp_path / "small.toml").write_text(SMALL)
    (tmp_path / "impossible.toml").write_text(SMALL.replace("[2, 3]", "[2, 30]"))

    def run(command, status=0):
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout + result.stderr if status else result.stdout

    return run
