"""Measurements as CSV rows, with cutlass_profiler's column names where it has the same thing."""

from gencore.catalogue import OPTIONS, Variant
from gencore.core.tensor import TensorSpec
from gencore.kernel.config import Config
from gencore.profiler.measurement import Measurement
from gencore.testbed.files import Row
from gencore.testbed.operations import OPERATIONS
from gencore.testbed.parameters import format_value

VERSION = 1
_VERDICT = ("Problem", "Provider", "OperationKind", "Operation", "Disposition", "Status")
_TILING = tuple(f"{shape}_{axis}" for shape in ("cta", "cluster", "warps") for axis in "mnk")
_CHOICES = ("stages", "split_k_slices", "kernel", "schedule")
_RATES = ("Bytes", "Flops", "Flops/Byte", "Runtime", "GB/s", "GFLOPs", "roofline_share")
_RENAMED = {"batch": "batch_count"}


def columns(operation: str) -> list[str]:
    """The header."""
    sizes = [_RENAMED.get(p.name, p.name) for p in OPERATIONS[operation].parameters]
    problem = [*sizes, "A", "B", "D", *OPTIONS[operation], "precision"]
    return [*_VERDICT, *problem, *_TILING, *_CHOICES, *_RATES, "reason", "device", "version"]


def row(measurement: Measurement, device: str) -> Row:
    """One line. `Runtime` is in milliseconds."""
    entry, outcome = measurement.entry, measurement.outcome
    variant, call = entry.workload.variant, entry.workload.call
    disposition, status = {
        "passed": ("passed", "success"),
        "skipped": ("not_supported", "not_supported"),
        "failed": ("incorrect", "success") if outcome.metrics else ("failed", "internal_error"),
    }[outcome.status]
    verdict = (entry.number, "gencore", variant.operation, entry.name, disposition, status)
    flops, size_bytes, time = measurement.flops, measurement.size_bytes, measurement.microseconds
    runtime, gflops = (time / 1e3, flops / time / 1e3) if time else (None, None)
    rates = (size_bytes, flops, flops / size_bytes, runtime, measurement.gbps, gflops)
    return {
        **dict(zip(_VERDICT, verdict, strict=True)),
        **{_RENAMED.get(name, name): _size(value) for name, value in entry.workload.sizes.items()},
        "A": _tensor(call.operands[0], variant),
        "B": _tensor(call.operands[-1], variant),
        "D": _tensor(call.output, variant),
        **dict(variant.options),
        "precision": variant.precision,
        **(_config(measurement.config) if measurement.config else {}),
        **dict(zip(_RATES, (*rates, measurement.roofline_share), strict=True)),
        "reason": outcome.reason,
        "device": device,
        "version": VERSION,
    }


def _size(value: object) -> object:
    return value if isinstance(value, int | float) else format_value(value)


def _tensor(spec: TensorSpec, variant: Variant) -> str:
    order = "row" if spec.strides[-1] == 1 else "column"
    is_matrix = variant.operation == variant.function_name
    return f"{spec.dtype.short}:{order if is_matrix else variant['layout']}"


def _config(config: Config) -> Row:
    tile, warp = config.threadblock or (), config.warp or ()
    warps = [whole // part for whole, part in zip(tile, warp, strict=True)]
    if config.kernel in ("specialized", "split"):
        warps[0] *= 4  # A warpgroup's four warps lie along m.
    values = (*tile, *(config.cluster or (1, 1))[:2], config.cluster_k, *warps)
    choices = (config.stages, config.split_k, config.kernel, config.schedule)
    return dict(zip((*_TILING, *_CHOICES), (*values, *choices), strict=True))
