"""gencore's own catalogue."""

import itertools

import pytest

from gencore.catalogue import cover, read_instances
from gencore.runtime.nvrtc import compile_kernel
from gencore.testbed.cases import typical

INSTANCES = read_instances()


def features(instance):
    variant, config = instance.variant, instance.config
    arithmetic = (variant.dtypes[0].size_bytes, variant.dtypes[0].kind, variant.precision)
    family = variant.function_name.replace("her", "syr")
    return family, arithmetic, variant["layout"], (config.kernel, config.schedule, config.cluster)


def tiling(instance):
    variant, config = instance.variant, instance.config
    return [(variant.dtypes[0].size_bytes, variant.precision, config.threadblock, config.warp)]


SAMPLE = list(dict.fromkeys(cover(INSTANCES, features, 2) + cover(INSTANCES, tiling, 1)))


def plan(instance):
    case = typical(instance)
    return case.call.plan(case.config, arch="sm_90a")


def test_the_sample_has_every_pair_of_features():
    def pairs(instances):
        return {pair for i in instances for pair in itertools.combinations(features(i), 2)}

    assert pairs(SAMPLE) == pairs(INSTANCES)
    assert len(SAMPLE) < len(INSTANCES) / 2


def test_every_instance_gets_the_kernel_that_it_names():
    for instance in INSTANCES:
        main = next(launch for launch in plan(instance).launches if launch.config)
        assert instance.config.pinned.items() <= main.config.pinned.items(), instance.name


@pytest.mark.parametrize("instance", SAMPLE, ids=lambda instance: instance.name)
def test_an_instance_compiles_without_spills_or_notices(instance):
    for launch in plan(instance).launches:
        cubin = compile_kernel(launch.source, "sm_90a")
        assert cubin.registers
        assert (launch.name, cubin.spill_bytes, cubin.notices) == (launch.name, 0, ())
