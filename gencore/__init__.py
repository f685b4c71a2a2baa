"""GEMM, rank-k and convolution kernels for NVIDIA GPUs, generated from Jinja templates."""

import importlib
from types import ModuleType

from gencore.api.convolution import conv_dgrad, conv_fprop, conv_wgrad
from gencore.api.functions import (
    abs,
    amax,
    cast,
    clamp,
    dbn_weight,
    exp,
    gelu,
    gelu_backward,
    maximum,
    minimum,
    relu,
    relu_backward,
    rsqrt,
    sigmoid,
    silu,
    silu_backward,
    sqrt,
    sum,
    tanh,
    where,
)
from gencore.api.jit import jit
from gencore.api.operations import gemm, her2k, herk, syr2k, syrk
from gencore.api.plan import Plan, plan
from gencore.core.errors import (
    CompileError,
    DeviceError,
    Error,
    InvalidProblemError,
    UnsupportedError,
)
from gencore.core.tensor import TensorSpec
from gencore.kernel.config import Config

__all__ = [
    "CompileError",
    "Config",
    "DeviceError",
    "Error",
    "InvalidProblemError",
    "Plan",
    "TensorSpec",
    "UnsupportedError",
    "abs",
    "amax",
    "cast",
    "clamp",
    "conv_dgrad",
    "conv_fprop",
    "conv_wgrad",
    "dbn_weight",
    "exp",
    "gelu",
    "gelu_backward",
    "gemm",
    "her2k",
    "herk",
    "jit",
    "maximum",
    "minimum",
    "plan",
    "relu",
    "relu_backward",
    "rsqrt",
    "sigmoid",
    "silu",
    "silu_backward",
    "sqrt",
    "sum",
    "syr2k",
    "syrk",
    "tanh",
    "where",
]


def __getattr__(name: str) -> ModuleType:
    """These two import large libraries, so they wait for their first use."""
    if name not in ("testbed", "torch"):
        raise AttributeError(f"module 'gencore' has no attribute {name!r}")
    return importlib.import_module(f"gencore.{name}")
