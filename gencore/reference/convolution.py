"""The three passes of a convolution, one tap at a time."""

from typing import Any

import numpy as np

from gencore.core.tensor import Shape
from gencore.ops.convolution import Convolution
from gencore.reference.rounding import Array


def convolution(problem: Convolution, a: Array, b: Array) -> Array:
    """y from (x, w), dx from (dy, w) or dw from (x, dy). Padding is zeros that are multiplied."""
    axes, groups = problem.axes, problem.groups

    def by_group(shape: Shape, axis: int) -> Shape:
        return (*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :])

    padded: Array = np.zeros((*problem.x_shape[:2], *(axis.padded for axis in axes)))
    inside: Any = (..., *(slice(axis.before, axis.before + axis.size) for axis in axes))
    if problem.direction != "dgrad":
        padded[inside] = a
    w = np.zeros(problem.w_shape) if problem.direction == "wgrad" else b
    y = {"fprop": np.zeros(problem.y_shape), "dgrad": a, "wgrad": b}[problem.direction]

    # Axes: n images, g groups, c channels and k filters of a group, then the spatial ones.
    xs, ys = (array.reshape(by_group(array.shape, 1)) for array in (padded, y))
    ws, p = w.reshape(by_group(w.shape, 0)), "pqr"[: len(axes)]
    for tap in np.ndindex(problem.w_shape[2:]):
        reads: Any = (
            slice(t * axis.dilation, axis.padded - axis.extent + t * axis.dilation + 1, axis.stride)
            for t, axis in zip(tap, axes, strict=True)
        )
        window, weights = xs[(..., *reads)], ws[(..., *tap)]
        if problem.direction == "fprop":
            ys += np.einsum(f"ngc{p},gkc->ngk{p}", window, weights, optimize=True)
        elif problem.direction == "dgrad":
            window += np.einsum(f"ngk{p},gkc->ngc{p}", ys, weights, optimize=True)
        else:
            weights += np.einsum(f"ngc{p},ngk{p}->gkc", window, ys, optimize=True)
    return np.asarray({"fprop": y, "dgrad": padded[inside], "wgrad": w}[problem.direction])
