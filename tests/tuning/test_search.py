import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import gencore as gc
from gencore.api.dispatch import Dispatcher
from gencore.tuning import search, store
from gencore.tuning.specimen import Specimen

ONES = np.ones((64, 64), np.float16)
PINNED = gc.Config(kernel="specialized", cluster=(1, 1), schedule="cooperative")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(store.VARIABLE, str(tmp_path / "store"))
    yield tmp_path / "store"
    Dispatcher.forget()


@pytest.fixture
def wider_is_faster(monkeypatch):
    """A made-up clock, which disagrees with the cost model."""

    def time(programs, seconds):
        return [
            sum(1e4 / x.config.threadblock[1] for x in program.launches) for program in programs
        ]

    monkeypatch.setattr(search, "stopwatch_for", lambda *_: SimpleNamespace(time=time))


def plan(a=ONES, config=PINNED):
    return gc.plan(gc.gemm, a, ONES, config=config, device="emulator")


def width(plan):
    return next(launch.config for launch in plan.launches if launch.config).threadblock[1]


def test_tuning_leaves_the_callers_arrays_alone(device):
    c = ONES.copy()
    planned = gc.plan(gc.gemm, ONES, ONES, c, out=c, config=PINNED, device=device)
    (tuning,) = planned.tune()
    assert planned.launches[0].config == tuning.winner.config
    assert (planned(ONES, ONES, c, out=c) == 65).all()
    assert (planned(ONES, ONES, c, out=c) == 129).all()


def test_other_sizes_and_alignments_get_legal_kernels_after_tuning(device):
    gc.plan(gc.gemm, ONES[:16], ONES, device=device).tune()
    misaligned = np.ones(24 * 64 + 1, np.float16)[1:].reshape(24, 64)
    for a in (ONES[:16], ONES[:24], misaligned, misaligned[:16]):
        assert (gc.gemm(a, ONES, device=device) == 64).all()


@pytest.mark.usefixtures("wider_is_faster")
def test_the_fastest_wins_and_later_plans_use_it():
    assert width(plan()) < 256
    (tuning,) = plan().tune()
    assert tuning.winner.microseconds < tuning.untuned.microseconds
    assert PINNED.pinned.items() <= tuning.winner.config.pinned.items()
    assert width(plan()) == 256
    assert width(plan(ONES[:56])) < 256


@pytest.mark.usefixtures("wider_is_faster")
def test_a_direct_call_that_was_made_before_uses_the_winner(monkeypatch):
    gc.gemm(ONES, ONES, config=PINNED, device="emulator")
    plan().tune()
    read, original = [], store._read
    monkeypatch.setattr(store, "_read", lambda path: read.append(original(path)) or read[-1])
    gc.gemm(ONES, ONES, config=PINNED, device="emulator")
    assert [config.threadblock[1] for config in read] == [256]


@pytest.mark.usefixtures("wider_is_faster")
def test_each_product_of_a_graph_is_tuned():
    chain = gc.plan(
        lambda a, b: gc.gemm(gc.gemm(a, b, config=PINNED, out_dtype="float16"), a.T, config=PINNED),
        ONES[:32],
        ONES,
        device="emulator",
    )
    assert len(chain.tune()) == 2
    assert [launch.config.threadblock[1] for launch in chain.launches] == [256, 256]


def spoil(monkeypatch, is_wrong):
    judge = Specimen.judge

    def spoilt(self, program):
        verdict = judge(self, program)
        wrong = is_wrong(program.launches[0].config)
        return replace(verdict, stray_writes="planted") if wrong else verdict

    monkeypatch.setattr(Specimen, "judge", spoilt)


@pytest.mark.usefixtures("wider_is_faster")
def test_a_wrong_configuration_cannot_win(monkeypatch):
    spoil(monkeypatch, lambda config: config.threadblock[1] == 256)
    (tuning,) = plan().tune()
    assert "planted" in tuning.candidates[0].rejection
    assert width(plan()) == tuning.winner.config.threadblock[1] < 256


def test_nothing_is_stored_if_none_is_right(monkeypatch, folder):
    spoil(monkeypatch, lambda config: True)
    with pytest.raises(gc.DeviceError, match="None of the 1 configurations"):
        plan(config=plan().launches[0].config).tune()
    assert not folder.exists()


@pytest.mark.usefixtures("wider_is_faster")
def test_the_store_can_be_copied(folder, tmp_path, monkeypatch):
    plan().tune()
    monkeypatch.setenv(store.VARIABLE, str(tmp_path / "copy"))
    assert width(plan()) < 256
    shutil.copytree(folder, tmp_path / "copy")
    assert width(plan()) == 256


@pytest.mark.usefixtures("wider_is_faster")
@pytest.mark.parametrize("change", [{"stages": 30}, {"cluster": [2, 1]}], ids=str)
def test_a_winner_that_is_illegal_or_ignores_a_pin_is_not_used(folder, change):
    plan().tune()
    (file,) = folder.iterdir()
    entry = json.loads(file.read_text())
    file.write_text(json.dumps(entry | {"config": entry["config"] | change}))
    assert width(plan()) < 256


@pytest.mark.parametrize(
    "content", ["", "[]", '{"version": 2, "config": {}}', '{"version": 1, "config": {"stages": 0}}']
)
def test_a_damaged_or_newer_entry_is_ignored_with_a_warning(folder, content):
    before = width(plan())
    plan().tune()
    (file,) = folder.iterdir()
    file.write_text(content)
    with pytest.warns(UserWarning, match=f"Ignoring {file}"):
        assert width(plan()) == before


def test_a_reader_sees_whole_entries_while_many_write(folder):
    store.remember("H100", "problem", gc.Config(stages=1), 1.0)
    (file,) = folder.iterdir()

    def write_then_read(stages):
        store.remember("H100", "problem", gc.Config(stages=stages), 1.0)
        return json.loads(file.read_text())["config"]["stages"]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write_then_read, range(2, 200))) <= set(range(2, 200))
    assert list(folder.iterdir()) == [file]


def test_a_store_that_cannot_be_written_is_reported(folder):
    folder.write_text("a file")
    with pytest.raises(gc.UnsupportedError, match="Set GENCORE_TUNING_DIR"):
        plan().tune()
