"""The trace in progress on this thread."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from gencore.core.errors import InvalidProblemError
from gencore.ops.nodes import Node


@dataclass(eq=False)
class Recording:
    """The nodes so far, and the parameters whose values the function has looked at."""

    nodes: list[Node] = field(default_factory=list)
    fixed: set[str] = field(default_factory=set)


CURRENT: ContextVar[Recording | None] = ContextVar("recording", default=None)


def current() -> Recording:
    """The trace in progress."""
    recording = CURRENT.get()
    if recording is None:
        raise InvalidProblemError(
            "A traced value was used after its function returned. It holds no data: return it "
            "from the function, and use the array that the call gives."
        )
    return recording
