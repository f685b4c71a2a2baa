"""Placing buffers by their lifetimes."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from gencore.core.tensor import Buffer
from gencore.graph.memory import place


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 2000), st.integers(0, 9), st.integers(0, 4)), max_size=20))
def test_buffers_that_are_alive_together_share_no_byte(buffers):
    spans = {Buffer("", size): (first, first + length) for size, first, length in buffers}
    offsets, total_bytes = place(spans, 256)
    assert all(at % 256 == 0 and at + b.size_bytes <= total_bytes for b, at in offsets.items())
    for x, y in itertools.combinations(spans, 2):
        if spans[x][0] <= spans[y][1] and spans[y][0] <= spans[x][1]:
            assert not -x.size_bytes < offsets[x] - offsets[y] < y.size_bytes


def test_a_chain_needs_only_its_largest_pair_of_neighbours():
    sizes = [1024, 256, 4096, 512, 2048]
    spans = {Buffer("", size): (step, step + 1) for step, size in enumerate(sizes)}
    assert place(spans, 256)[1] == 4096 + 512
