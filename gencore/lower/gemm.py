"""GEMM and the rank updates as products of strided matrices."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from gencore.core.arithmetic import round_up
from gencore.core.dtypes import F16
from gencore.core.errors import UnsupportedError
from gencore.core.tensor import VECTOR_BYTES, TensorSpec, View, merged_shape
from gencore.lower.matrices import Matrices
from gencore.lower.product import Product
from gencore.ops.epilogue import Epilogue
from gencore.ops.gemm import Gemm
from gencore.ops.problem import Precision
from gencore.ops.rank import RankUpdate

MAX_PRODUCTS = 4096
"""Of one problem. Each is planned and launched on its own."""


def gemm_products(
    problem: Gemm, operands: tuple[View, View], epilogue: Epilogue
) -> Iterator[Product]:
    """One segment."""
    a, b = operands
    a = a.broadcast_to((1, *a.shape)) if len(a.shape) == 1 else a
    b = b.broadcast_to((1, *b.shape)) if len(b.shape) == 1 else b.transpose()
    shape = (*problem.batch, a.shape[-2], b.shape[-2])
    epilogue = epilogue.map_views(lambda view: view.reshaped(shape))
    return matrix_products(problem.name, [a], [b], epilogue, problem.precision)


def rank_products(
    problem: RankUpdate, operands: tuple[View, View], epilogue: Epilogue
) -> Iterator[Product]:
    """One segment or two. The epilogue's triangle does the rest."""
    if operands[0].dtype is not operands[1].dtype:
        # Both segments take one instruction, which cannot swap the fp8 types. float16 holds both.
        x, y = map(_room_as_float16, ("wide a", "wide b"), operands)
        head, *rest = rank_products(problem, (x, y), epilogue)
        return iter([replace(head, copies=tuple(map(Epilogue.copy, operands, (x, y)))), *rest])
    first, second = (view.transpose() if problem.trans else view for view in operands)
    a, b = ([first, second], [second, first]) if problem.two_sided else ([first], [first])
    if problem.hermitian and problem.trans:
        a = [view.conj() for view in a]
    elif problem.hermitian:
        b = [view.conj() for view in b]
    return matrix_products(problem.name, a, b, epilogue, problem.precision)


def _room_as_float16(name: str, view: View) -> View:
    """With rows that TMA can load."""
    *others, length = view.shape
    padded = TensorSpec((*others, round_up(length, VECTOR_BYTES // F16.size_bytes)), F16)
    return View.of(name, padded).narrow(len(others), 0, length)


def matrix_products(
    name: str, a: list[View], b: list[View], epilogue: Epilogue, precision: Precision
) -> Iterator[Product]:
    """Brings any batch axes down to a kernel's two. Any that remain take a product each."""
    batch, rank = epilogue.shape[:-2], len(epilogue.shape)
    a, b = ([view.broadcast_to((*batch, *view.shape[-2:])) for view in side] for side in (a, b))
    sizes = merged_shape([*a, *b, *epilogue.views], range(rank - 2))
    sizes = (1,) * (3 - len(sizes)) + sizes
    looped = sorted(range(len(sizes)), key=lambda axis: sizes[axis])[:-2]
    shape = tuple(size for axis, size in enumerate(sizes) if axis not in looped)
    if (count := math.prod(sizes[axis] for axis in looped)) > MAX_PRODUCTS:
        raise UnsupportedError(
            f"{name}: the strides keep the batch axes {sizes} from merging, so they would take "
            f"{count:,} launches, and the limit is {MAX_PRODUCTS:,}. Copy the arrays to "
            "contiguous ones with the result's batch shape, or divide the problem."
        )
    for position in itertools.product(*(range(sizes[axis]) for axis in looped)):

        def select(view: View, position: tuple[int, ...] = position) -> View:
            view = view.reshaped(sizes + view.shape[-2:])
            for axis, start in zip(looped, position, strict=True):
                view = view.narrow(axis, start, 1)
            return view.reshaped((1, *shape, *view.shape[-2:]))

        sides = (Matrices.of(tuple(map(select, side))) for side in (a, b))
        product = Product(name, next(sides), next(sides), epilogue.map_views(select), precision)
        yield _fold_batch(_orient(product))


def _orient(product: Product) -> Product:
    """Kernels store along rows, so a column-major result is computed transposed."""
    row_step, column_step = product.epilogue.views[0].strides[-2:]
    return product.transpose() if row_step == 1 or 0 < abs(row_step) < abs(column_step) else product


def _fold_batch(product: Product) -> Product:
    """A batch that shares B is one tall product, if its rows are evenly spaced."""
    views = [*product.a.segments, *product.epilogue.views]
    if (
        product.batches[1] == 1
        or product.epilogue.triangle
        or product.b.segments[0].strides[2]
        or len(merged_shape(views, (2, 3))) > 1
    ):
        return product

    def fold(view: View) -> View:
        return view.reshaped((1, 1, view.shape[1], view.shape[2] * view.shape[3], view.shape[4]))

    b = [
        view.narrow(2, 0, 1).reshaped((1, 1, view.shape[1], *view.shape[3:]))
        for view in product.b.segments
    ]
    a = Matrices.of(tuple(map(fold, product.a.segments)))
    return replace(product, a=a, b=Matrices.of(tuple(b)), epilogue=product.epilogue.map_views(fold))
