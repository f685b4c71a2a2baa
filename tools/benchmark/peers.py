"""The forms that each row's peer can take. The fastest one is what gencore is compared with."""

from functools import partial

import torch

from gencore.core.dtypes import S8

from . import cublas, eager
from .arrays import Arrays, empty, empty_inputs
from .cudnn_graph import dgrad_drelu_engines
from .operands import convolution_specs
from .rows import Function, Row


def peer_forms(row: Row) -> dict[str, Function]:
    """Sets PyTorch's switches and compiles what the peer needs, without running a kernel."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = row.precision == "tf32"
    torch.backends.cuda.matmul.allow_tf32 = row.precision == "tf32"
    if row.is_convolution:
        return _convolution_forms(row)
    if row.in_place:
        return {f"cublas {row.op}": partial(cublas.rank_update, row)}
    if row.op == "syrk":
        return {"cublas gemm": lambda a: a @ a.mT}
    if row.op == "syr2k":
        return {
            "cublas gemm twice": lambda a, b: (a @ b.T).addmm_(b, a.T),
            "cublas gemm + add": lambda a, b: (product := a @ b.T) + product.T,
        }
    if row.op == "gemm_bias_gelu":
        return {"cublasLt": lambda a, b, bias: torch._addmm_activation(bias, a, b, use_gelu=True)}
    return _gemm_forms(row)


def _gemm_forms(row: Row) -> dict[str, Function]:
    if row.peer == "cublas via bf16":
        return {row.peer: lambda a, b: a.bfloat16() @ b.bfloat16()}
    if row.is_scaled:
        return {
            "cublasLt": lambda a, b, sa, sb: torch._scaled_mm(
                *_k_major(a, b), sa, sb, out_dtype=torch.bfloat16
            )
        }
    forms: dict[str, Function] = {"cublas": cublas.int8_gemm if row.dtype is S8 else torch.matmul}
    if row.dtype is S8 and row.fields["layout"] != "nt":
        forms["transpose + cublas"] = lambda a, b: cublas.int8_gemm(*_k_major(a, b))
    if row.peer == "torch.compile":
        forms[row.peer] = _compiled(lambda a, b: a @ b, empty_inputs(row))
    return forms


def _convolution_forms(row: Row) -> dict[str, Function]:
    if row.op == "dgrad_drelu":
        return dgrad_drelu_engines(row)
    convolve = eager.convolution(row, getattr(torch, row.dtype.name))
    if row.op != "dgrad_drelu_dbn":
        return {"cudnn": convolve}
    dx = empty(convolution_specs(row)[0])
    tail = _compiled(eager.drelu_dbn, (dx, *empty_inputs(row)[2:]))
    return {row.peer: lambda dy, w, *rest: tail(convolve(dy, w), *rest)}


def _k_major(a: torch.Tensor, b: torch.Tensor) -> Arrays:
    return a.contiguous(), b.T.contiguous().T


def _compiled(function: Function, examples: Arrays) -> Function:
    """Calls the compiler behind `torch.compile` itself, so nothing can fall back to eager mode.

    Padding is forced because deciding on it would time kernels while another row has the GPU.
    """
    from torch import _inductor
    from torch.fx.experimental.proxy_tensor import make_fx

    graph = make_fx(function, tracing_mode="fake")(*examples)
    options = {"force_shape_pad": True, "compile_threads": 1}
    compiled: Function = _inductor.compile(graph, list(examples), options)
    return compiled
