"""Shares out a launch's steps among its clusters, so that they finish together."""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

_FOLLOWED_WAVES = 16  # With more, the clusters' shares of heavy items are taken to be equal.


@dataclass(frozen=True)
class Timing:
    """What a launch's items take, in steps of a plain tile."""

    steps: int  # Of each item.
    weights: Sequence[float] = (1,)  # Of a step of each. The pattern repeats over the items.
    storing: int = 0  # How long an epilogue holds up the cluster's next step,
    heavy_storing: int = 0  # and how much longer if its item is heavier than 1.
    handing: int = 0  # How long a plain tile's sums take to be handed over, or collected.

    def weight(self, item: int) -> float:
        """Of one of its steps."""
        return self.weights[item % len(self.weights)]

    def ending(self, item: int) -> int:
        """What the item's epilogue takes beyond a plain tile's."""
        return self.heavy_storing * (self.weight(item) > 1)

    def busy(self, items: int, clusters: int) -> list[float]:
        """When each cluster is done, if they take the first `items` in turn."""
        times = [self.steps * self.weight(i) + self.ending(i) for i in range(len(self.weights))]
        if len(times) == 1 or items > _FOLLOWED_WAVES * clusters:
            mean = sum(times) / len(times)
            return [mean * len(range(first, items, clusters)) for first in range(clusters)]
        every = [*itertools.islice(itertools.cycle(times), items)]
        return [sum(every[first::clusters]) for first in range(clusters)]

    def runs(
        self, items: range, busy: Sequence[float], *, aligns: bool = False
    ) -> tuple[list[int], float]:
        """The bounds of the clusters' runs of these items' steps, and when all are done.

        With `aligns`, a run that ends a shared plain tile, or a lighter item, goes no further.
        """
        steps, total, earliest = self.steps, len(items) * self.steps, min(busy)
        run = math.ceil(total / sum(each < earliest + steps for each in busy))
        storing, handing = (min(each, run // 2) for each in (self.storing, self.handing))
        aligns &= len(busy) >= len(items)  # Otherwise some items would be left over.

        def furthest(begin: int, left: float) -> int:
            """A run pays to hand over the sums of its last tile, and to collect for its first."""
            end = begin
            while end < total:
                tile, done = divmod(end, steps)
                weight = self.weight(items[tile])
                left -= handing * weight * (done > 0)
                needed = (steps - done) * weight + storing * (end > begin)
                needed += self.ending(items[tile])
                if left < needed:
                    # A run that ends no tile must be over before the one that collects its sums.
                    left -= handing * weight * (1 + (end == begin and not done))
                    part = min(int(left / weight), steps - done - 1)
                    # Within a tile no run may be empty: its flags would be waited for.
                    return end + (max(part, 1) if done else part * (left > handing))
                end, left = end + steps - done, left - needed
                if aligns and (weight < 1 or (done and weight == 1)):
                    return end
            return total

        def starts(deadline: int) -> list[int]:
            times = (deadline + earliest - each for each in busy)
            return [*itertools.accumulate(times, furthest, initial=0)]

        ample = (
            (run + steps + 3 * handing) * (1 + storing + self.heavy_storing) * max(1, *self.weights)
        )
        deadlines = range(math.ceil(ample + max(busy) - earliest))
        deadline = bisect.bisect_left(deadlines, total, key=lambda each: starts(each)[-1])
        return starts(deadline), max(*busy, earliest + deadline)
