"""The emulator gives the bits that an H100 gave. tools/record_probes.py makes the recording."""

import json
import re
from pathlib import Path

import pytest
from probes.harness import launch_of, run
from probes.recording import PATH, PROBES, digest, encodable

from gencore.codegen import render
from gencore.emulator import Emulator
from gencore.execute.devices import select_device
from gencore.runtime.nvrtc import compile_kernel

RECORDING = json.loads(PATH.read_text())
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", PROBES)
def test_a_probe_gives_the_recorded_bits(name, device):
    chosen = select_device(device)
    if not chosen.target.has_wgmma:
        pytest.skip("the probes need an sm_90a GPU")
    assert digest(run(PROBES[name], chosen)) == RECORDING["outputs"][name]


@pytest.mark.parametrize("completion", ["early", "random"])
def test_the_order_of_events_changes_no_probe(completion):
    outputs = {
        name: digest(run(probe, Emulator(seed=seed, completion=completion)))
        for seed, (name, probe) in enumerate(PROBES.items())
    }
    assert outputs == RECORDING["outputs"]


def test_the_probes_still_compile_for_a_gpu():
    for kernel in {launch_of(probe).kernel for probe in PROBES.values()}:
        assert compile_kernel(render(kernel), kernel.arch).image


def test_the_encoder_refuses_what_the_driver_refused():
    assert encodable(Emulator()) == RECORDING["encodable"]


@pytest.mark.parametrize("header", sorted(ROOT.glob("templates/arch/*")), ids=lambda p: p.name)
def test_every_primitive_has_a_twin(header):
    twins = "".join(path.read_text() for path in ROOT.glob("gencore/emulator/arch/*.hpp"))
    primitives = set(re.findall(r"GC_DEVICE [^(\n]*?(\w+)\(", header.read_text()))
    assert primitives
    assert primitives <= set(re.findall(r"(\w+)\(", twins))
