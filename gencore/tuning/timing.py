"""Times GPU work by replaying CUDA graphs, so that no host time is counted."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from operator import truediv
from statistics import geometric_mean, median
from typing import Any

from cuda.bindings import driver

from gencore.runtime.driver import check

Contender = Callable[[int], object]
"""Enqueues one call on the input set whose index it is given. It has run once before."""

DEFAULT_SECONDS = 0.08
MAX_INPUT_SETS = 1024
_REPLAY_US = 1000  # Long enough to hide the few microseconds between two replays.
_MAX_ROUNDS = 8
_checked = partial(check, action="time a graph")


def input_set_count(input_bytes: int) -> int:
    """How many copies of a call's inputs fill the current GPU's L2 cache three times."""
    attribute = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
    l2_bytes: int = _checked(
        driver.cuDeviceGetAttribute(attribute, _checked(driver.cuCtxGetDevice()))
    )
    return min(math.ceil(3 * l2_bytes / max(input_bytes, 1)), MAX_INPUT_SETS)


def time_calls(
    contenders: Sequence[Contender], sets: int, stream: int, seconds: float = DEFAULT_SECONDS
) -> list[float]:
    """The median microseconds of one call of each contender, which takes about `seconds`.

    They enqueue on `stream`, which is not the default stream and whose context is current.

    A GPU's clock follows the power that it has just drawn, so a hungry contender would slow the
    next. Hence they take turns of equal length, the GPU rests after each for as long as it worked,
    every round reverses the order of the last, and they are compared round by round.
    """
    with ExitStack() as cleanup:
        graphs = [_Graph(contender, sets, stream, cleanup) for contender in contenders]
        busy_us = seconds * 1e6 / 2
        fitting = int(busy_us / (2 * max(graph.replay_us for graph in graphs)))
        rounds = min(max(fitting - fitting % 2, 2), _MAX_ROUNDS)
        times: dict[_Graph, list[float]] = {graph: [] for graph in graphs}
        for number in range(rounds):
            for graph in reversed(graphs) if number % 2 else graphs:
                replays = max(round(busy_us / rounds / graph.replay_us), 1)
                times[graph].append(graph.take_turn(replays) / graph.calls)
    paces = list(map(geometric_mean, zip(*times.values(), strict=True)))
    return [median(map(truediv, own, paces)) * median(paces) for own in times.values()]


class _Graph:
    """Whole passes of a contender over its input sets."""

    def __init__(self, contender: Contender, sets: int, stream: int, cleanup: ExitStack) -> None:
        self._stream, self._cleanup = stream, cleanup
        self._capture(contender, sets, passes=1)
        if self.replay_us < _REPLAY_US:
            self._capture(contender, sets, passes=math.ceil(_REPLAY_US / self.replay_us))

    def take_turn(self, replays: int) -> float:
        """The median microseconds of a replay, leaving out the first third of them. Then rests."""
        events = [self._record()]
        for _ in range(replays):
            _checked(driver.cuGraphLaunch(self._executable, self._stream))
            events.append(self._record())
        _checked(driver.cuEventSynchronize(events[-1]))
        spans_ms: list[float] = [_checked(driver.cuEventElapsedTime(*p)) for p in pairwise(events)]
        time.sleep(sum(spans_ms) / 1e3)
        return 1e3 * median(spans_ms[(replays + 1) // 3 :])

    def _capture(self, contender: Contender, sets: int, passes: int) -> None:
        self.calls = sets * passes
        relaxed = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED  # Lets pools grow.
        _checked(driver.cuStreamBeginCapture(self._stream, relaxed))
        try:
            for call in range(self.calls):
                contender(call % sets)
        finally:
            ended = driver.cuStreamEndCapture(self._stream)
        graph = _checked(ended)
        self._cleanup.callback(driver.cuGraphDestroy, graph)
        self._executable = _checked(driver.cuGraphInstantiate(graph, 0))
        self._cleanup.callback(driver.cuGraphExecDestroy, self._executable)
        _checked(driver.cuGraphUpload(self._executable, self._stream))
        self.replay_us = self.take_turn(1)

    def _record(self) -> Any:
        event = _checked(driver.cuEventCreate(0))
        self._cleanup.callback(driver.cuEventDestroy, event)
        _checked(driver.cuEventRecord(event, self._stream))
        return event
