"""Compiling, and reading what ptxas says."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import gencore as gc
from gencore.runtime import nvrtc

COPY = 'extern "C" __global__ void k(int* p) { p[threadIdx.x] = p[%d]; }'


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GENCORE_CACHE_DIR", str(tmp_path))


def test_a_clean_kernel_has_registers_and_nothing_else_to_report():
    cubin = nvrtc.compile_kernel(COPY % 1, "sm_90a")
    assert cubin.image.startswith(b"\x7fELF")
    assert 0 < cubin.registers < 32
    assert (cubin.spill_bytes, cubin.stack_bytes, cubin.notices) == (0, 0, ())


def test_spills_are_reported():
    source = """extern "C" __global__ void __launch_bounds__(1024, 2) k(volatile float* p) {
      float kept[64];
      _Pragma("unroll") for (int i = 0; i < 64; ++i) kept[i] = p[i];
      _Pragma("unroll") for (int i = 0; i < 64; ++i) p[i] = kept[63 - i];
    }"""
    cubin = nvrtc.compile_kernel(source, "sm_80")
    assert cubin.spill_bytes > 0
    assert cubin.stack_bytes > 0


def test_an_ignored_setmaxnreg_is_a_notice():
    source = (
        'extern "C" __global__ void k() { asm volatile("setmaxnreg.inc.sync.aligned.u32 232;"); }'
    )
    (notice,) = nvrtc.compile_kernel(source, "sm_90a").notices
    assert "setmaxnreg" in notice


def test_a_refusal_quotes_the_compiler_and_is_not_cached(tmp_path):
    with pytest.raises(gc.CompileError, match=r'(?s)refused broken.*"missing" is undefined'):
        nvrtc.compile_kernel("// broken\n__global__ void k() { missing(); }", "sm_80")
    assert not list(tmp_path.iterdir())


def test_the_key_holds_the_source_the_architecture_and_the_compiler(tmp_path, monkeypatch):
    first = nvrtc.compile_kernel(COPY % 1, "sm_80")
    assert nvrtc.compile_kernel(COPY % 1, "sm_80") == first
    nvrtc.compile_kernel(COPY % 2, "sm_80")
    nvrtc.compile_kernel(COPY % 1, "sm_86")
    monkeypatch.setattr(nvrtc, "version", lambda: (13, 99))
    nvrtc.compile_kernel(COPY % 1, "sm_80")
    assert len(list(tmp_path.iterdir())) == 4


def test_threads_compile_side_by_side():
    with ThreadPoolExecutor(4) as pool:
        cubins = list(pool.map(lambda n: nvrtc.compile_kernel(COPY % n, "sm_80"), range(4)))
    assert len({cubin.image for cubin in cubins}) == 4
