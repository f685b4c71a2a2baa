"""What all tests share: the devices that run kernels."""

import os

import pytest

from gencore.runtime import driver

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # JAX would take most of the GPU.


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not driver.gpu_count():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session", params=["emulator", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """A value for `device=`. NumPy arrays work with both."""
    return request.param
