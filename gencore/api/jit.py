"""`jit`: a traceable function as a call on arrays. The public operations are made with it too."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from gencore.api.dispatch import Dispatcher
from gencore.core.errors import InvalidProblemError
from gencore.graph.recording import CURRENT

_KEYWORDS = ("out", "stream", "device")


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Fuses a function of gencore's operations into as few launches as possible.

    The result takes the function's arguments, and `out`, `stream` and `device`. It traces the
    function once for each signature: the arrays' shapes, strides, types and alignment, and the
    options. Numbers are run-time values. Inside another traced function it is simply called.
    """
    call = Dispatcher(function).call

    @functools.wraps(function)
    def jitted(
        *args: Any, out: Any = None, stream: Any = None, device: Any = None, **kwargs: Any
    ) -> Any:
        if CURRENT.get() is None:
            return call(args, kwargs, out, None, stream, device)
        if out is not None or stream is not None or device is not None:
            raise InvalidProblemError(
                f"{jitted.__name__} takes no out, stream or device inside a traced function. "
                "Return its result, and pass them to the outer call."
            )
        return function(*args, **kwargs)

    vars(jitted)["__signature__"] = _with_keywords(function)
    return jitted


def _with_keywords(function: Callable[..., Any]) -> inspect.Signature:
    signature = inspect.signature(function)
    if taken := [name for name in _KEYWORDS if name in signature.parameters]:
        raise InvalidProblemError(
            f"{function!r} has a parameter named {taken[0]}, which jit keeps for itself. Rename it."
        )
    added = (inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in _KEYWORDS)
    parameters = sorted([*signature.parameters.values(), *added], key=lambda p: p.kind)
    return signature.replace(parameters=parameters)
