"""cuDNN's fused dgrad and dReLU, through its frontend."""

from contextlib import suppress
from functools import partial

import torch

from .arrays import empty_inputs
from .rows import Function, Row


def dgrad_drelu_engines(row: Row) -> dict[str, Function]:
    """Every engine that cuDNN's heuristics offer and that builds."""
    import cudnn  # Only these rows need the frontend installed.

    handle = cudnn.create_handle()
    cudnn.set_stream(handle=handle, stream=torch.cuda.current_stream().cuda_stream)
    inputs = empty_inputs(row)
    graph = cudnn.pygraph(
        handle=handle,
        io_data_type=cudnn.data_type.HALF,
        intermediate_data_type=cudnn.data_type.FLOAT,
        compute_data_type=cudnn.data_type.FLOAT,
    )
    dy, w, x = map(graph.tensor_like, inputs)
    stride, padding = [row.size("stride")] * 2, [row.size("pad")] * 2
    dx = graph.conv_dgrad(loss=dy, filter=w, padding=padding, stride=stride, dilation=[1, 1])
    dx.set_dim(x.get_dim())
    grad = graph.relu_backward(loss=dx, input=x)
    grad.set_output(True).set_dim(x.get_dim()).set_stride(x.get_stride())
    graph.validate()
    graph.build_operation_graph()
    graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
    graph.check_support()

    def run(index: int, workspace_bytes: int, *arrays: torch.Tensor) -> torch.Tensor:
        result = torch.empty_like(arrays[-1])
        workspace = result.new_empty(max(workspace_bytes, 1), dtype=torch.uint8)
        bound = dict(zip((dy, w, x, grad), (*arrays, result), strict=True))
        graph.execute_plan_at_index(bound, workspace, index, handle)
        return result

    engines: dict[str, Function] = {}
    for index in range(graph.get_execution_plan_count()):
        with suppress(cudnn.cudnnGraphNotSupportedError, RuntimeError):
            graph.build_plan_at_index(index)
            workspace_bytes = graph.get_workspace_size_plan_at_index(index)
            engines[f"cudnn graph {index}"] = partial(run, index, workspace_bytes)
    return engines
