"""The one Jinja environment."""

import functools
import math

import jinja2
import jinja2.ext

from gencore.core.dtypes import DType
from gencore.kernel.launch import Kernel
from gencore.kernel.params import layout


class _PlainCxx(jinja2.ext.Extension):
    """Only .j2 files are templates. The others are included as they are, braces and all."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return source if str(name).endswith(".j2") else "{% raw %}" + source + "{% endraw %}"


def _cxx(value: bool | DType) -> str:
    return value.short if isinstance(value, DType) else str(value).lower()


def _literal(value: complex, dtype: DType) -> str:
    if dtype.kind == "complex":
        parts = ", ".join(_literal(part, dtype.real) for part in (value.real, value.imag))
        return f"{dtype.short}{{{parts}}}"
    if dtype.kind != "float":
        return f"{dtype.short}({int(value.real)})"
    real = float(value.real)
    if math.isfinite(real):
        return f"{dtype.short}({real!r})"
    special = "not_a_number()" if math.isnan(real) else "-" * (real < 0) + "infinity()"
    return f"{dtype.short}({special})"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gencore"),
        extensions=[_PlainCxx],
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        finalize=lambda value: _cxx(value) if isinstance(value, bool | DType) else value,
    )
    environment.filters["literal"] = _literal
    return environment


@functools.lru_cache(maxsize=512)
def render(kernel: Kernel) -> str:
    """A kernel's self-contained source. Booleans and element types appear as C++ spells them."""
    template = _environment().get_template(kernel.spec.template)
    return template.render(
        spec=kernel.spec,
        arch=kernel.arch,
        fields=kernel.fields,
        params_bytes=layout(kernel.fields)[1],
    )
