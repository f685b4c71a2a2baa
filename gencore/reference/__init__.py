"""Textbook NumPy definitions in wide precision, error bounds, and metrics."""

from gencore.reference.expected import Expected, propagate
from gencore.reference.metrics import Metrics, compare
from gencore.reference.rounding import Array, round_to, widen
from gencore.reference.sums import expected_products, products

__all__ = [
    "Array",
    "Expected",
    "Metrics",
    "compare",
    "expected_products",
    "products",
    "propagate",
    "round_to",
    "widen",
]
