"""The entries of manifest.json: all that another program needs to launch generated kernels."""

import dataclasses
import struct
from collections.abc import Mapping
from typing import Any

from gencore.catalogue import Instance
from gencore.core.tensor import View
from gencore.kernel.launch import Kernel
from gencore.kernel.params import TENSOR_MAP, Argument, Value, layout
from gencore.kernel.program import Program
from gencore.kernel.tensor_map import TensorMap
from gencore.ops.epilogue import Scalar
from gencore.runtime.nvrtc import Cubin
from gencore.testbed.cases import Case

Entry = dict[str, Any]


def kernel_entry(kernel: Kernel, cubin: Cubin | None) -> Entry:
    """What holds for every launch of a kernel."""
    spec, (offsets, size_bytes) = kernel.spec, layout(kernel.fields)
    return {
        "entry_point": spec.name,
        "threads": spec.threads,
        "cluster_blocks": spec.cluster_blocks,
        "shared_bytes": spec.shared_bytes,
        "registers": cubin and cubin.registers,
        "spill_bytes": cubin and cubin.spill_bytes,
        "notices": cubin and cubin.notices,
        "params_bytes": size_bytes,
        "params": [
            {
                "name": field.name,
                "type": field.ctype.name,
                "count": field.count,
                "offset_bytes": offset,
                "size_bytes": field.size_bytes,
                "meaning": field.meaning,
            }
            for field, offset in zip(kernel.fields, offsets, strict=True)
        ],
    }


def instance_entry(case: Case, program: Program, stems: Mapping[Kernel, str]) -> Entry:
    """An instance's fields, and its launches for one problem with every argument spelled out."""
    instance: Instance = case.instance
    variant = instance.variant
    return {
        "operation": variant.operation,
        "dtypes": [dtype.name for dtype in variant.dtypes],
        "out_dtype": variant.out_dtype.name,
        "precision": variant.precision,
        **dict(variant.options),
        "config": instance.config.pinned,
        "problem": case.problem,
        "inputs": [_view(view, program) for view in program.inputs],
        "outputs": [_view(view, program) for view in program.outputs],
        "workspace_bytes": program.workspace_bytes,
        "launches": [
            {
                "kernel": stems[launch.kernel],
                "blocks": launch.blocks,
                "params": {a.field.name: _argument(a, program) for a in launch.arguments},
            }
            for launch in program.launches
        ],
    }


def _argument(argument: Argument, program: Program) -> object:
    values = [_value(value, argument.field.ctype.format, program) for value in argument.values]
    return values if argument.field.count else values[0]


def _value(value: Value, format: str, program: Program) -> object:
    match value:
        case View():
            return _view(value, program)
        case Scalar():
            return {"scalar": value.name}
        case TensorMap():
            return {
                **_view(value.view, program),
                "box": value.box,
                "swizzle_bytes": value.swizzle_bytes,
                "im2col": value.im2col and dataclasses.asdict(value.im2col),
            }
    if format == TENSOR_MAP.format:  # Bytes in its place: this launch never reads it.
        return None
    members = struct.unpack(f"<{format}", value)
    return members if len(members) > 1 else members[0]


def _view(view: View, program: Program) -> Entry:
    start = program.offsets.get(view.buffer)
    return {
        "buffer": view.buffer.name if start is None else "workspace",
        "offset_bytes": (start or 0) + view.offset_bytes,
        "dtype": view.dtype.name,
        "shape": view.shape,
        "strides": view.strides,
    }
