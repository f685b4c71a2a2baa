from types import SimpleNamespace

import pytest

from gencore.tuning import timing


class PowerLimitedDriver:
    """Graphs on a simulated clock. Work is 20% slower until a hungry graph's heat has gone."""

    CUstreamCaptureMode = SimpleNamespace(CU_STREAM_CAPTURE_MODE_RELAXED=2)

    def __init__(self):
        self.now_us = self.cool_at_us = 0
        self.captured = []

    def __getattr__(self, name):
        return lambda *arguments: (0,)

    def cuStreamEndCapture(self, stream):
        graph, self.captured = self.captured, []
        return 0, graph

    def cuGraphInstantiate(self, graph, flags):
        return 0, graph

    def cuGraphLaunch(self, graph, stream):
        slowdown = 1.2 if self.now_us < self.cool_at_us and not graph[0].hungry else 1
        work_us = sum(call.us for call in graph)
        self.now_us += 3 + slowdown * work_us
        if graph[0].hungry:
            self.cool_at_us = self.now_us + 0.9 * work_us
        return (0,)

    def cuEventCreate(self, flags):
        return 0, SimpleNamespace()

    def cuEventRecord(self, event, stream):
        event.us = self.now_us
        return (0,)

    def cuEventElapsedTime(self, start, end):
        return 0, (end.us - start.us) / 1e3

    def sleep(self, seconds):
        self.now_us += seconds * 1e6


@pytest.mark.parametrize("times_us", [(9000, 21000), (2, 5)])
def test_a_contender_is_charged_neither_for_its_rivals_heat_nor_for_replays(monkeypatch, times_us):
    gpu = PowerLimitedDriver()
    monkeypatch.setattr(timing, "driver", gpu)
    monkeypatch.setattr(timing, "time", gpu)
    calls = [SimpleNamespace(us=us, hungry=us == times_us[0]) for us in times_us]
    contenders = [lambda index, call=call: gpu.captured.append(call) for call in calls]
    assert timing.time_calls(contenders, sets=3, stream=1) == pytest.approx(times_us, rel=0.01)
