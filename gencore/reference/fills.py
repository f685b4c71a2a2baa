"""Seeded test data."""

import math
from typing import Literal

import numpy as np

from gencore.core.dtypes import F64, FP8, DType
from gencore.core.tensor import TensorSpec, View
from gencore.reference.rounding import Array

Data = Literal["uniform", "gaussian", "identity", "sequential", "integer", "normal"]
"""How inputs are filled. Only "normal" uses every bit of a type."""


class Filler:
    """Draws the inputs of one call, one after another."""

    def __init__(self, data: Data, seed: int, operand: DType, output: DType) -> None:
        self._data = data
        self._random = np.random.default_rng(seed)
        self._limit = 2 if operand.size_bytes == 1 else 5 if output.size_bytes == 2 else 8
        self.largest_integer = 2 if operand in FP8 else 5  # Hopper's fp8 sums keep only 14 bits.

    def draw(self, spec: TensorSpec | View) -> Array:
        """Values for one input. The first is 1, so that no input is all zeros."""
        values = self._component(spec)
        if spec.dtype.kind == "complex" and self._data != "identity":
            values = values + 1j * np.flip(self._component(spec))
        values = values.reshape(spec.shape)
        values.flat[:1] = 1
        if spec.dtype.kind == "bool":
            return np.asarray(values > 0)
        return values.astype(spec.dtype.numpy)

    def _component(self, spec: TensorSpec | View) -> Array:
        random, limit, size = self._random, self._limit, math.prod(spec.shape)
        real = np.float64 if spec.dtype.real is F64 else np.float32
        values: Array
        match self._data:
            case "uniform":
                values = (2 * random.random(size, real) - 1) * limit
            case "gaussian":
                values = 0.5 * random.standard_normal(size, real)
            case "normal":
                deviation = 16 if spec.dtype.kind == "int" else 1
                values = deviation * random.standard_normal(size, real)
            case "integer":
                largest = self.largest_integer
                values = random.integers(-largest, largest, size, np.int8).astype(real)
            case "sequential":
                values = (np.arange(size) % (2 * limit + 1) - limit).astype(real)
            case "identity":
                values = np.resize(np.eye(*(1, 1, *spec.shape)[-2:], dtype=real), size)
        if spec.dtype.kind == "int":
            values = np.rint(values)
        elif self._data != "normal":
            scale = 2.0 ** (30 if spec.dtype.real is F64 else 5)
            values = np.rint(values * scale) / scale
        return values
