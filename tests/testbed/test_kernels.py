"""The one kernel suite, for the emulator and the GPU. `gencore verify` runs every instance."""

import pytest

from gencore.catalogue import cover, read_instances
from gencore.execute.devices import select_device
from gencore.testbed import run_case, sweep
from gencore.testbed.cases import quick_sample, race
from gencore.testbed.pools import survey
from gencore.testbed.trial import Trial

INSTANCES = read_instances()
SAMPLE = quick_sample(INSTANCES)
RANK_SAMPLE = cover(
    [instance for instance in INSTANCES if "fill" in dict(instance.variant.options)],
    lambda i: (i.variant.operation, i.variant["fill"], i.variant["layout"], i.config.kernel),
    1,
)


def each(instances):
    return pytest.mark.parametrize("instance", instances, ids=lambda instance: instance.name)


def assert_all_pass(cases, device):
    for case in cases:
        outcome = run_case(case, device)
        if outcome.status == "skipped" and not select_device(device).target.has_wgmma:
            pytest.skip(outcome.reason)
        assert outcome.status == "passed", f"{case.options}: {outcome.reason}"


def test_a_streamed_instances_case_is_repeated_without_a_slice_count():
    instance = next(each for each in INSTANCES if each.config.split_k == "stream")
    case = race(instance, survey("emulator", "emulator"))
    assert case.config.split_k == "stream"
    assert "--split-k" not in case.options


@each(SAMPLE)
def test_an_instance_is_right_around_its_tile(instance, device):
    machine = survey(device, device)
    assert_all_pass(
        sweep(instance, "quick" if machine.is_emulator else "exhaustive", machine), device
    )


@each(RANK_SAMPLE)
def test_a_rank_update_is_right_at_every_derived_size_fill_batch_and_split(instance, device):
    assert_all_pass(sweep(instance, "standard", survey(device, device)), device)


@each(SAMPLE)
def test_the_pipeline_gives_the_exact_result_on_every_run(instance, device):
    assert_all_pass([race(instance, survey(device, device))], device)


@pytest.mark.gpu
@each(SAMPLE)
def test_the_emulator_and_the_gpu_give_the_same_bits_for_integers(instance):
    case = race(instance, survey("emulator", "emulator"))
    trials = [Trial(case, select_device(device)) for device in ("emulator", "cuda")]
    assert [trial.run().status for trial in trials] == ["passed", "passed"]
    assert trials[0].result.tobytes() == trials[1].result.tobytes()
