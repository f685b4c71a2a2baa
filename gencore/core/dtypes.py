"""Element types."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from gencore.core.errors import InvalidProblemError

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """An element type. Each exists once, so `is` compares them."""

    name: str
    short: str  # Its name in C++ source, instance names and workload files.
    size_bytes: int
    kind: Literal["bool", "int", "float", "complex"]

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        """Any spelling of the type is equal to it, so a traced function can test `x.dtype`."""
        return self is (other if isinstance(other, DType) else _BY_NAME.get(_name_of(other)))

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype_of, (self.name,)

    @property
    def real(self) -> "DType":
        """The type of one component."""
        return {C64: F32, C128: F64}.get(self, self)

    @property
    def compute(self) -> "DType":
        """The type in which arithmetic on such values is done."""
        if self.kind == "int":
            return S64
        return F32 if self.kind == "float" and self.size_bytes < 4 else self

    @property
    def product(self) -> "DType":
        """The type of a product of such operands, unless the caller chooses another."""
        return BF16 if self in FP8 else S32 if self is S8 else self

    @property
    def numpy(self) -> "np.dtype[Any]":
        """The same type in NumPy."""
        import numpy as np

        if self in (BF16, E4M3, E5M2):
            import ml_dtypes  # noqa: F401  Teaches NumPy these names. Slow, so only when needed.
        return np.dtype(self.name)


BOOL = DType("bool", "bool", 1, "bool")
S8 = DType("int8", "s8", 1, "int")
S32 = DType("int32", "s32", 4, "int")
S64 = DType("int64", "s64", 8, "int")
E4M3 = DType("float8_e4m3fn", "e4m3", 1, "float")
E5M2 = DType("float8_e5m2", "e5m2", 1, "float")
F16 = DType("float16", "f16", 2, "float")
BF16 = DType("bfloat16", "bf16", 2, "float")
F32 = DType("float32", "f32", 4, "float")
F64 = DType("float64", "f64", 8, "float")
C64 = DType("complex64", "c64", 8, "complex")
C128 = DType("complex128", "c128", 16, "complex")

FP8 = (E4M3, E5M2)
OPERAND_DTYPES = (F16, BF16, F32, F64, C64, C128, E4M3, E5M2, S8)
DTYPES = (*OPERAND_DTYPES, S32, S64, BOOL)
_BY_NAME = {name: dtype for dtype in DTYPES for name in (dtype.name, dtype.short)}


def dtype_of(dtype: object) -> DType:
    """The element type that a name, or an array library's own dtype, stands for."""
    if isinstance(dtype, DType):
        return dtype
    name = _name_of(dtype)
    if name not in _BY_NAME:
        known = ", ".join(known.name for known in DTYPES)
        raise InvalidProblemError(
            f"{name!r} is not an element type of gencore. Use one of {known}."
        )
    return _BY_NAME[name]


def _name_of(dtype: object) -> str:
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.").lower()
