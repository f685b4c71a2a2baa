"""Small samples of the catalogue that still show all of its features."""

import itertools
from collections.abc import Callable, Hashable, Sequence

from gencore.catalogue.instance import Instance


def cover(
    instances: Sequence[Instance], features: Callable[[Instance], Sequence[Hashable]], together: int
) -> list[Instance]:
    """A greedy sample with every combination of `together` features that any instance has."""
    missing = {
        instance: set(itertools.combinations(enumerate(features(instance)), together))
        for instance in instances
    }
    chosen = set()
    while missing:
        best = max(missing, key=lambda instance: len(missing[instance]))
        chosen.add(best)
        seen = missing[best]
        missing = {instance: rest for instance in missing if (rest := missing[instance] - seen)}
    return [instance for instance in instances if instance in chosen]
