"""Which memories each one was compared with, and which of those it disagrees with."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set

MAX_COMPARED = 12

Likeness = tuple[int, bool]  # how many telling words they share; whether they disagree


class LookAlikes:
    """A memory lists its closest few. Two are in conflict if either lists the other as disagreeing."""

    def __init__(self, rows: Iterable[tuple[int, int, int, bool]], uncompared: set[int]) -> None:
        self.uncompared = uncompared
        self.lists: dict[int, dict[int, Likeness]] = {}
        self._listed_by: defaultdict[int, set[int]] = defaultdict(set)
        self._conflicts: dict[int, set[int]] = {}
        # For a memory that is compared to tell which lists were made before it came.
        self._clock = 1
        self.arrived = dict.fromkeys(uncompared, 1)
        self.compared: dict[int, int] = {}
        for slot, other, shared, disagree in rows:
            self._link(slot, other, (shared, bool(disagree)))

    def conflicts_of(self, slot: int) -> Set[int]:
        return self._conflicts.get(slot, frozenset())

    def disputed(self) -> Set[int]:
        return self._conflicts.keys()

    def making_room(self, leaving: Set[int]) -> set[int]:
        """Those whose full lists would have a place free."""
        listing = {slot for each in leaving for slot in self._listed_by.get(each, ())}
        return {slot for slot in listing - leaving if len(self.lists[slot]) == MAX_COMPARED}

    def add(self, slot: int) -> None:
        self._clock += 1
        self.uncompared.add(slot)
        self.arrived[slot] = self._clock

    def remove(self, slot: int) -> None:
        self.put(slot, {})
        for other in list(self._listed_by.get(slot, ())):
            self._unlink(other, slot)
        del self.compared[slot]

    def put(self, slot: int, others: Mapping[int, Likeness]) -> None:
        for other in list(self.lists.get(slot, ())):
            self._unlink(slot, other)
        for other, likeness in others.items():
            self._link(slot, other, likeness)
        self.uncompared.discard(slot)
        self.arrived.pop(slot, None)
        self.compared[slot] = self._clock

    def _link(self, slot: int, other: int, likeness: Likeness) -> None:
        self.lists.setdefault(slot, {})[other] = likeness
        self._listed_by[other].add(slot)
        for one, its_rival in ((slot, other), (other, slot)) if likeness[1] else ():
            self._conflicts.setdefault(one, set()).add(its_rival)

    def _unlink(self, slot: int, other: int) -> None:
        _, disagree = self.lists[slot].pop(other)
        self._listed_by[other].remove(slot)
        if not self.lists[slot]:
            del self.lists[slot]
        if disagree and slot not in self.lists.get(other, ()):
            for one, its_rival in ((slot, other), (other, slot)):
                self._conflicts[one].remove(its_rival)
                if not self._conflicts[one]:
                    del self._conflicts[one]
