"""An operation with its types and options: all of a problem but its sizes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, get_args

from gencore.core.dtypes import FP8, OPERAND_DTYPES, S32, DType
from gencore.core.errors import InvalidProblemError
from gencore.ops.convolution import Pass
from gencore.ops.problem import Precision
from gencore.ops.rank import Fill

# A layout has a letter for each matrix: n if it is row-major, t if it is column-major.
_LAYOUTS = ("nt", "nn", "tn", "tt")  # Of a and b.
_RANK = {"layout": ("nn", "nt", "tn", "tt"), "fill": get_args(Fill)}  # Of the operands and of c.
_CONVOLUTION: dict[str, tuple[str, ...]] = {"layout": ("nhwc", "nchw")}  # Of every tensor.

OPTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "gemm": {"layout": _LAYOUTS},
    "syrk": _RANK,
    "herk": _RANK,
    "syr2k": _RANK,
    "her2k": _RANK,
    **{f"conv{rank}d_{name}": _CONVOLUTION for rank in (1, 2, 3) for name in get_args(Pass)},
}
"""Each operation's own keys and their choices, the default first."""


@dataclass(frozen=True)
class Variant:
    """What an instance computes."""

    operation: str
    dtypes: tuple[DType, DType]
    out_dtype: DType
    precision: Precision
    options: tuple[tuple[str, str], ...]

    @staticmethod
    def keys(operation: str) -> list[str]:
        """The fields that `of` reads."""
        return ["dtype", "dtype_b", "out_dtype", "precision", *OPTIONS[operation]]

    @classmethod
    def of(cls, operation: str, fields: Mapping[str, object]) -> Self:
        """Checks the fields that a user wrote, and fills in those left out."""
        if "dtype" not in fields:
            raise InvalidProblemError('dtype is missing. Give one, such as "float16".')
        dtype = _dtype("dtype", fields["dtype"], OPERAND_DTYPES)
        partners = FP8 if dtype in FP8 else (dtype,)
        outputs = [
            out
            for out in (*OPERAND_DTYPES, S32)
            if dtype.kind != "complex" or out.kind == "complex"
        ]
        return cls(
            operation,
            (dtype, _dtype("dtype_b", fields.get("dtype_b", dtype), partners)),
            _dtype("out_dtype", fields.get("out_dtype", dtype.product), tuple(outputs)),
            _choice("precision", fields, get_args(Precision)),
            tuple((key, _choice(key, fields, known)) for key, known in OPTIONS[operation].items()),
        )

    def __getitem__(self, option: str) -> str:
        return dict(self.options)[option]

    @property
    def function_name(self) -> str:
        """The public function: `conv2d_dgrad` is `conv_dgrad` with two spatial axes."""
        return re.sub(r"\dd_", "_", self.operation)

    @property
    def name(self) -> str:
        """How its instances' names begin. Usual output types and precisions are left out."""
        parts = [self.operation, "x".join(dtype.short for dtype in dict.fromkeys(self.dtypes))]
        if self.out_dtype is not self.dtypes[0].product:
            parts.append(f"to_{self.out_dtype.short}")
        if self.precision != "default":
            parts.append(self.precision)
        return "_".join([*parts, *dict(self.options).values()])


def _dtype(key: str, value: object, known: tuple[DType, ...]) -> DType:
    dtype = next((t for t in known if value in (t, t.name, t.short)), None)
    if dtype is None:
        raise InvalidProblemError(
            f"{key} cannot be {value!r} here. Use {', '.join(map(str, known))}."
        )
    return dtype


def _choice(key: str, fields: Mapping[str, object], known: tuple[str, ...]) -> Any:
    value = fields.get(key, known[0])
    if value not in known:
        raise InvalidProblemError(f"{key} must be one of {', '.join(known)}, not {value!r}.")
    return value
