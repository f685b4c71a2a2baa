"""Sweeps outlive crashes, hangs and lost workers."""

import importlib
import os
import signal
from types import SimpleNamespace

import pytest

from gencore.catalogue import read_instances, select
from gencore.core.errors import DeviceError
from gencore.runtime import driver
from gencore.testbed import pools, run_case, sweep
from gencore.testbed.pools import open_pool
from gencore.testbed.workers import Crash

JOBS = """
import ctypes, os, time

def job(item, device):
    if item == "fault":
        ctypes.memset(0, 0, 1)
    if item == "hang":
        time.sleep(1000)
    if item == "raise":
        raise KeyError("boom")
    return os.getpid(), device
"""


@pytest.fixture
def job(tmp_path, monkeypatch):
    (tmp_path / "planted_jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module("planted_jobs").job


def test_a_crash_is_recorded_and_a_fresh_process_goes_on(job):
    with open_pool("emulator", "emulator", 60, None) as pool:
        results = dict(pool.run(job, [["first", "second", "fault", "third", "raise"]], 1))
    assert results["fault"] == Crash("its process ended: Segmentation fault")
    assert results["raise"] == Crash("KeyError('boom')")
    assert results["first"] == results["second"] != results["third"]


def test_a_hang_is_stopped(job):
    with open_pool("emulator", "emulator", 1, None) as pool:
        ((_, result),) = pool.run(job, [["hang"]], 1)
    assert "no answer within 1 s" in result.reason


def test_workers_end_with_a_run_that_is_abandoned(job):
    with open_pool("emulator", "emulator", 60, None) as pool:
        results = pool.run(job, [["first", "hang"]], 1)
        _, (process, _) = next(results)
        results.close()
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def test_every_gpu_gets_work(job, monkeypatch):
    monkeypatch.delenv("GENCORE_DEVICE", raising=False)
    monkeypatch.setattr(driver, "gpu_count", lambda: 2)
    monkeypatch.setattr(pools, "select_device", lambda _: SimpleNamespace(name="H100", target=None))
    with open_pool(None, "emulator", 60, None) as pool:
        assert str(pool.machine) == "2 x H100"
        devices = {device for _, (_, device) in pool.run(job, [["a"], ["b"], ["c"]], 2)}
    assert devices == {"cuda:0", "cuda:1"}


def test_a_cluster_finishes_a_sweep_although_a_worker_is_killed():
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        open_pool("emulator", "emulator", 120, cluster.scheduler_address) as pool,
    ):
        (instance,) = select(read_instances(), "gemm_f16_nt_64x64x64_w64x64_s2")
        cases = sweep(instance, "standard", pool.machine)
        results = pool.run(run_case, [[case] for case in cases], 1)
        finished = [next(results)]
        victim = next(iter(cluster.workers.values())).pid
        os.kill(victim, signal.SIGKILL)
        finished += results
    assert sorted(case.options for case, _ in finished) == sorted(case.options for case in cases)
    assert {outcome.status for _, outcome in finished} == {"passed"}


def test_an_address_that_is_no_schedulers_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(DeviceError, match="No Dask scheduler answers at 'nonsense://'"):
        open_pool("emulator", "emulator", 1, "nonsense://").__enter__()
