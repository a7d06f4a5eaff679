"""Groups of notes that put the most close pairs side by side for the least reading.

A group is worth the weight of its pairs that no earlier group has, divided by its notes. The best is taken, again and
again, until the reading comes to `READINGS` times the project's notes.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain, permutations

from bridged.upkeep.neighbours import Graph

MOST_NOTES = 8
READINGS = 3
_MOST_SHARED = MOST_NOTES // 2  # with any one earlier group, so that none is much the same as another


@dataclass(frozen=True)
class Group:
    worth: float
    notes: Sequence[int]  # the closest two first


class _Cover:
    def __init__(self, graph: Graph) -> None:
        self._open = [dict(edges) for edges in graph]
        self._groups: list[Sequence[int]] = []
        self._groups_of: list[list[int]] = [[] for _ in graph]

    def take(self, notes: Sequence[int]) -> None:
        for note, other in permutations(notes, 2):
            self._open[note].pop(other, None)
        for note in notes:
            self._groups_of[note].append(len(self._groups))
        self._groups.append(notes)

    def around(self, seed: int) -> Group:
        """Adds the note that brings the most, for as long as that raises the worth."""
        notes, weight, gains = [seed], 0.0, dict(self._open[seed])
        shared, barred = Counter(self._groups_of[seed]), {seed}
        while gains and len(notes) < MOST_NOTES:
            note = max(gains, key=gains.__getitem__)
            if (gain := gains.pop(note)) <= weight / len(notes):
                break
            if note in barred:
                continue
            notes.append(note)
            barred.add(note)
            weight += gain
            for earlier in self._groups_of[note]:
                shared[earlier] += 1
                if shared[earlier] == _MOST_SHARED:
                    barred.update(self._groups[earlier])
            for other, more in self._open[note].items():
                if other not in barred:
                    gains[other] = gains.get(other, 0) + more
        return Group(weight / len(notes), notes)

    def best_first(self, give_way: Callable[[], object]) -> Iterator[Group]:
        """A seed's worth falls as others are taken, so it is only worked out again when it comes to the top."""
        heap = [(-self.around(seed).worth, seed) for seed in range(len(self._open))]
        heapq.heapify(heap)
        while heap:
            _, seed = heapq.heappop(heap)
            if (group := self.around(seed)).worth:
                if not heap or group.worth >= -heap[0][0]:
                    give_way()
                    yield group
                    self.take(group.notes)
                heapq.heappush(heap, (-group.worth, seed))


def _within(room: int, groups: Iterator[Group], floor: float = 0) -> Iterator[Group]:
    for group in groups:
        if (room := room - len(group.notes)) < 0 or group.worth < floor:
            return
        yield group


def groups_in(
    graph: Graph, settled: Sequence[Sequence[int]], changed: Set[int], give_way: Callable[[], object]
) -> list[Group]:
    """`changed` are the notes that are not as they were when they were settled."""
    room = READINGS * len(graph)
    usual = list(_within(room, _Cover(graph).best_first(give_way)))
    if not settled or not usual:
        return usual
    cover, seen = _Cover(graph), set(chain(*settled)) - changed
    for notes in settled:
        cover.take(notes)
    # Settling must come to an end, so it makes no room for groups that were not worth listing before.
    groups = list(_within(room - sum(map(len, settled)), cover.best_first(give_way), min(each.worth for each in usual)))
    # A note that was written or changed since has only its own pairs to bring, which is seldom worth as much.
    seen.update(*(group.notes for group in groups))
    for note in chain(*(group.notes for group in usual)):
        if note not in seen and (group := cover.around(note)).worth:
            groups.append(group)
            cover.take(group.notes)
            seen.update(group.notes)
    return groups
