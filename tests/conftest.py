"""What all tests share: the devices that run kernels."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from gencore.runtime import driver

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX would take most of the GPU.


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not driver.gpu_count():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session", autouse=True)
def untuned(tmp_path_factory):
    """What the developer has tuned does not choose the tests' kernels."""
    os.environ["GENCORE_TUNING_DIR"] = str(tmp_path_factory.mktemp("tuning"))


@pytest.fixture(scope="session", params=["emulator", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """A value for `device=`. NumPy arrays work with both."""
    return request.param


@pytest.fixture
def place(device):
    """Moves a PyTorch tensor to where `device` uses it in place."""
    return lambda tensor: tensor.to("cpu" if device == "emulator" else device)


@pytest.fixture
def python():
    """Runs a script in a new process that imports this checkout, and returns what it prints."""

    def run(script, **variables):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            cwd=Path(__file__).parents[1],
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
