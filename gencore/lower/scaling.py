"""The powers of two that bring each row of A and column of B into float16's range, and back."""

import math
from dataclasses import replace

from gencore.core.dtypes import F32
from gencore.core.tensor import TensorSpec, View
from gencore.kernel.launch import Launch
from gencore.kernel.target import Target
from gencore.lower.pointwise import lower_pointwise
from gencore.ops.epilogue import Apply, Epilogue, Load, Reduction, Step, Store, Sum, Total
from gencore.ops.pointwise import ABS, MAXIMUM, Function

# pack/scaled.cuh multiplies by 2^(141 - the biased exponent of the line's largest magnitude).
_UNSCALE = Function(
    "unscale",
    "scale_by({0}, biased_exponent({1}) + biased_exponent({2}) - 2 * 141)",
    lambda np, x, a, b: np.ldexp(x, np.frexp(a)[1] + np.frexp(b)[1] - 30),
)


def new_largest(lines: View) -> View:
    """Room for each line's largest magnitude, repeated along the line."""
    spec = TensorSpec((*lines.shape[:-1], 1), F32)
    return View.of("largest magnitudes", spec).broadcast_to(lines.shape)


def measure(lines: View, largest: View, target: Target) -> list[Launch]:
    """Fills in `largest`."""
    totals = View.of("totals", TensorSpec((*lines.shape[:-1], 1), F32)).broadcast_to(lines.shape)
    flat = largest.narrow(-1, 0, 1).reshaped((math.prod(lines.shape[:-1]),))
    steps = (Load(lines, F32), Apply(ABS, (0,), F32))
    storing = Epilogue((Total(0, F32),), (Store(0, flat),))
    return lower_pointwise(
        Epilogue(steps, (), None, (Reduction(1, totals, MAXIMUM),), (storing,)), target
    )


def unscaled(epilogue: Epilogue, a_largest: View, b_largest: View) -> Epilogue:
    """The epilogue for sums of scaled operands."""
    rows, columns = (view.narrow(-1, 0, 1) for view in (a_largest, b_largest))
    loads = [Load(replace(view, shape=epilogue.shape), F32) for view in (rows, columns.transpose())]

    def steps_for(step: Step, at: int) -> list[Step]:
        if isinstance(step, Sum):
            return [step, *loads, Apply(_UNSCALE, (at, at + 1, at + 2), F32)]
        return [step]

    return epilogue.expand(steps_for)
