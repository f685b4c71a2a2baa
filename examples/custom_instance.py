"""A tile of one's own, from custom_instance.toml, with an epilogue of one's own.

Without a GPU, set GENCORE_DEVICE=emulator. The command line takes the same file:

    gencore generate --instances examples/custom_instance.toml -o kernels
"""

from pathlib import Path

import gencore as gc
from gencore.catalogue import read_instances
from gencore.testbed import check

(instance,) = read_instances(Path(__file__).with_suffix(".toml"))


def gated(x, w, bias, gate, slope):
    y = gc.gemm(x, w.T, config=instance.config) + bias
    return gc.where(y > 0, y, slope * y) * gc.sigmoid(gate)


specs = [gc.TensorSpec(shape, "float16") for shape in [(100, 64), (200, 64), (200,), (100, 200)]]
(launch,) = gc.plan(gated, *specs, 0.1).launches
print(f"{launch.name}: {len(launch.source.splitlines())} lines of CUDA C++")

verdict = check(gated, *specs, 0.1)  # Against a reference that follows from the function.
assert verdict, str(verdict)
