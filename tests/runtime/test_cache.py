"""The disk cache is disposable."""

import pytest

from gencore.runtime import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GENCORE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_entry_is_made_once():
    assert cache.fetch("bin", ["key"], lambda: b"first") == b"first"
    assert cache.fetch("bin", ["key"], lambda: b"second") == b"first"


def test_keys_that_join_to_the_same_text_differ():
    cache.fetch("bin", ["a", "bc"], lambda: b"first")
    assert cache.fetch("bin", ["ab", "c"], lambda: b"second") == b"second"


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: b"",
        lambda entry: entry[:-1],
        lambda entry: entry[:3],
        lambda entry: bytes([entry[0] ^ 1]) + entry[1:],
        lambda entry: entry[:-1] + bytes([entry[-1] ^ 128]),
    ],
)
def test_a_damaged_entry_is_a_miss_and_is_mended(folder, damage):
    cache.fetch("bin", ["key"], lambda: b"first")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.fetch("bin", ["key"], lambda: b"second") == b"second"
    assert cache.fetch("bin", ["key"], lambda: b"third") == b"second"


def test_an_entry_under_the_name_of_another_is_a_miss(folder):
    cache.fetch("a", ["one"], lambda: b"one")
    cache.fetch("b", ["two"], lambda: b"two")
    next(folder.glob("*.a")).replace(next(folder.glob("*.b")))
    assert cache.fetch("b", ["two"], lambda: b"again") == b"again"


def test_a_folder_that_cannot_be_written_is_a_miss(folder):
    folder.write_text("a file is in the way")
    assert cache.fetch("bin", ["key"], lambda: b"first") == b"first"
    assert cache.fetch("bin", ["key"], lambda: b"second") == b"second"
    assert folder.read_text() == "a file is in the way"


def test_sixteen_processes_compile_one_kernel_into_an_empty_cache(python, folder):
    printed = python("""
        import multiprocessing
        from gencore.runtime import nvrtc

        def work(_):
            start.wait()
            return nvrtc.compile_kernel('extern "C" __global__ void k() {}', "sm_80").image

        context = multiprocessing.get_context("fork")
        start = context.Barrier(16)
        with context.Pool(16) as pool:
            images = pool.map(work, range(16), chunksize=1)
        print(len(images), {image[1:4] for image in images})
    """)
    assert printed == "16 {b'ELF'}\n"
    assert [entry.suffix for entry in folder.iterdir()] == [".kernel"]


def test_a_call_is_right_after_every_entry_was_damaged(python, folder, device):
    script = f"""
        import numpy as np
        import gencore as gc

        print(gc.relu(np.float32([-1, 2]), device="{device}"))
    """
    assert python(script) == "[0. 2.]\n"
    damaged = {entry: entry.read_bytes()[:-1] for entry in folder.iterdir()}
    for entry, content in damaged.items():
        entry.write_bytes(content)
    assert python(script) == "[0. 2.]\n"
    assert any(entry.read_bytes() != content for entry, content in damaged.items())
