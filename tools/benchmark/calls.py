"""Each row as a user of gencore would write it."""

from functools import partial
from typing import Any

import gencore as gc
from gencore.api.build import build
from gencore.core.tensor import View
from gencore.kernel.config import Config
from gencore.kernel.target import Target, target_of
from gencore.lower import configurations
from gencore.ops.epilogue import Epilogue
from gencore.ops.problem import Problem

from .operands import BETA, convolution_specs, input_specs
from .rows import Function, Row

Lowering = tuple[Problem, tuple[View, View], Epilogue, Config, Target]


def gencore_call(row: Row, config: Config | None = None) -> Function:
    """Runs the row on its inputs."""
    call: Function = gc.jit(_traceable(row, config))
    return (lambda *arrays: call(*arrays, out=arrays[-1])) if row.in_place else call


def kernel_sources(row: Row, config: Config | None, arch: str) -> list[str]:
    """The source of each launch that `gencore_call` would make. Needs no GPU."""
    specs = input_specs(row)
    out = specs[-1] if row.in_place else None
    plan = gc.plan(_traceable(row, config), *specs, out=out, arch=arch)
    return [launch.source for launch in plan.launches]


def lowering_of(row: Row, pinned: Config | None = None, arch: str = "sm_90a") -> Lowering:
    """What `lower_problem` is given for the row's matrix operation."""
    found: list[Lowering] = []

    def note(*lowering: *Lowering) -> Config:
        found.append(lowering)
        return lowering[3]

    specs = input_specs(row)
    out = specs[-1:] if row.in_place else None
    build(_traceable(row, pinned), specs, {}, out=out, target=target_of(arch), choose=note)
    return found[0]


def legal_configs(row: Row, pinned: Config | None = None, arch: str = "sm_90a") -> list[Config]:
    """Every configuration that agrees with `pinned`, in the cost model's order."""
    return configurations(*lowering_of(row, pinned, arch))


def _traceable(row: Row, config: Config | None) -> Function:
    options = {"precision": row.precision, "config": config}
    if row.is_convolution:
        return _convolution(row, options)
    if row.is_rank_update:
        scalars = {"beta": BETA} if row.in_place else {"fill": row.fields["fill"]}
        return lambda *arrays: getattr(gc, row.op)(*arrays, **scalars, **options)
    gemm = partial(gc.gemm, **options)
    if row.op == "gemm_bias_gelu":
        return lambda a, b, bias: gc.gelu(gemm(a, b) + bias, approximate="tanh")
    if row.is_scaled:
        return lambda a, b, sa, sb: gemm(a, b, scale_a=sa, scale_b=sb)
    return lambda a, b: gemm(a, b)


def _convolution(row: Row, options: dict[str, Any]) -> Function:
    options |= {
        "stride": row.size("stride"),
        "padding": row.size("pad"),
        "groups": row.size("groups"),
    }
    input_shape, weight_shape, _ = (spec.shape for spec in convolution_specs(row))

    def dgrad(dy: Any, w: Any) -> Any:
        return gc.conv_dgrad(dy, w, input_shape, **options)

    def dgrad_drelu_dbn(
        dy: Any, w: Any, x: Any, mean: Any, inv_std: Any, scale: Any, bias: Any
    ) -> Any:
        grad = gc.relu_backward(dgrad(dy, w), (x - mean) * inv_std * scale + bias)
        return gc.cast(grad, row.dtype.name), *gc.dbn_weight(grad, x, mean, inv_std, scale)

    functions: dict[str, Function] = {
        "conv_fprop": lambda x, w: gc.conv_fprop(x, w, **options),
        "conv_dgrad": dgrad,
        "conv_wgrad": lambda x, dy: gc.conv_wgrad(x, dy, weight_shape, **options),
        "dgrad_drelu": lambda dy, w, x: gc.relu_backward(dgrad(dy, w), x),
        "dgrad_drelu_dbn": dgrad_drelu_dbn,
    }
    return functions[row.op]
