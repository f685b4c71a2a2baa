"""A rank-2k instance, checked at sizes that follow from its tile and its stages.

Without a GPU, set GENCORE_DEVICE=emulator. `gencore verify 'syr2k_*'` does this and more for all.
"""

from gencore.catalogue import read_instances, select
from gencore.testbed import Case, run_case

instance, *_ = select(read_instances(), "syr2k_f64_*")
align, ring = 2, instance.tile[2] * instance.stages  # Two doubles are 128 bits.
print(instance.name)

for n in (align, 512 - 2 * align):
    for k in (align, ring - align, 3 * ring - align):
        case = Case(instance, {"n": n, "k": k, "alpha": 1, "beta": 2}, "uniform", split_k=1)
        outcome = run_case(case, device=None)
        assert outcome.status == "passed", outcome.reason
        print(f"{case.problem}: relative error {outcome.metrics.relative_frobenius:.1e}")
