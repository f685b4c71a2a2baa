"""Stream-K's runs cover every step, and let the clusters finish together."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gencore.lower.runs import Timing
from gencore.lower.stream_k import Stream

HEAVY = 1.25


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    sizes=st.tuples(*[st.integers(1, 140)] * 3),
    overheads=st.tuples(*[st.integers(0, 30)] * 3),
    whole=st.tuples(st.integers(0, 20), st.integers(0, 140)),
    weights=st.lists(st.sampled_from([0.5, 1, HEAVY]), min_size=1, max_size=9),
    aligns=st.booleans(),
)
def test_runs_cover_every_step_and_none_within_a_tile_is_empty(
    sizes, overheads, whole, weights, aligns
):
    (tiles, steps, clusters), (waves, whole_clusters) = sizes, whole
    stream = Stream(*sizes, min(whole_clusters, clusters), aligns)
    starts, finish = stream.runs(waves * 140 + tiles, 140, Timing(steps, weights, *overheads))
    assert (starts[0], starts[-1]) == (0, tiles * steps)
    assert (len(starts), starts) == (clusters + 1, sorted(starts))
    assert all(begin < end or begin % steps == 0 for begin, end in pairwise(starts))
    assert finish >= waves * steps * min(1, *weights)


def test_heavy_items_are_shared_and_the_others_left_whole():
    timing = Timing(64, [1] * 120 + [HEAVY] * 8, storing=1, handing=6)
    lengths = np.diff(Stream(62, 64, 66).runs(128, 66, timing)[0])
    assert set(lengths[:54]) == {64}
    assert max(lengths[54:]) <= 48


def test_clusters_without_whole_tiles_take_the_whole_stream():
    timing = Timing(64, [1] * 120 + [HEAVY] * 8, storing=1, handing=6)
    starts, finish = Stream(8, 64, 66, whole_clusters=60).runs(128, 66, timing)
    assert (starts[60], finish) == (0, 128)
    assert np.ptp(np.diff(starts[60:])) <= 8


def test_aligned_runs_share_each_plain_tile_between_two_clusters():
    timing = Timing(128, [1] * 28 + [HEAVY] * 4, storing=1, handing=6)
    starts, _ = Stream(32, 128, 66, aligns=True).runs(32, 66, timing)
    assert starts[:57:2] == list(range(0, 29 * 128, 128))


def test_aligned_runs_leave_light_items_whole():
    timing = Timing(128, [1] * 28 + [0.5] * 10, storing=1, handing=6)
    starts, _ = Stream(38, 128, 66, aligns=True).runs(38, 66, timing)
    assert starts[:56:2] + starts[56:] == list(range(0, 39 * 128, 128))


def test_a_cluster_that_has_had_heavier_items_gets_fewer_steps():
    assert Stream(1, 40, 2).runs(3, 2, Timing(40, [1, 1.5])) == ([0, 30, 40], 70)


def test_a_cluster_with_more_epilogues_gets_fewer_steps():
    starts, _ = Stream(70, 64, 66).runs(70, 66, Timing(64, storing=8, handing=5))
    lengths = {1: [], 2: []}
    for begin, end in list(pairwise(starts))[1:-1]:
        lengths.get(end // 64 - begin // 64, []).append(end - begin)
    assert max(lengths[2]) <= 65 < min(lengths[1])
