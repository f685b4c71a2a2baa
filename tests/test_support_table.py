"""The table of types in docs/operations.md says what the library does."""

import re
from pathlib import Path

import pytest

import gencore as gc
from gencore.core.dtypes import OPERAND_DTYPES

PAGE = (Path(__file__).parents[1] / "docs" / "operations.md").read_text(encoding="utf-8")
ROWS = {
    row[0]: row[1:] for row in re.findall(r"(?m)^\| `(\w+)` \| \w+ \| `(\w+)` \| (`.*`) \|$", PAGE)
}


@pytest.mark.parametrize("operation", ["gemm", "syrk", "herk", "syr2k", "her2k"])
@pytest.mark.parametrize("dtype", OPERAND_DTYPES, ids=str)
def test_a_type_has_the_listed_result_and_kernel(operation, dtype):
    operands = [gc.TensorSpec((4096, 4096), dtype)] * (1 if operation in ("syrk", "herk") else 2)
    plan = gc.plan(getattr(gc, operation), *operands, arch="sm_90a")
    kernel = next(launch.config.kernel for launch in plan.launches if launch.config)
    result, kernels = ROWS[dtype.name]
    assert plan.built.program.outputs[0].dtype.name == result
    assert f"`{kernel}`" in kernels
