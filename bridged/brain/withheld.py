"""What was unshared stays at home under any other id: a copy, a renamed and edited note, or a skill made of it."""

from collections.abc import Iterable

from bridged.brain.policy import Sharing
from bridged.feedback.standings import Standings
from bridged.index.catalog import Entry
from bridged.index.collection import Collection
from bridged.text.wording import hold_most_of, phrases


class Descendants:
    def __init__(self, index: Collection, standings: Standings) -> None:
        self._index = index
        self._standings = standings
        self._cleared: tuple[object, set[tuple[str, bytes]]] = None, set()

    def among(self, entries: Iterable[Entry], policy: Sharing) -> set[str]:
        """Of those that would travel with their project. One that is shared by its id was chosen knowingly."""
        withheld = policy.shares.withheld
        traces = {trace for id, trace in self._standings.traces.items() if id in withheld}
        if (withheld, traces) != self._cleared[0]:
            self._cleared = (withheld, traces), set()
        cleared, found = self._cleared[1], set()
        fingerprints = {trace.fingerprint for trace in traces}
        samples = [sample for trace in traces for sample in trace.phrases.split("\n")]
        for entry in entries if withheld else ():
            if (entry.id, entry.fingerprint) in cleared or entry.id in policy.shares.memories or policy.why_not(entry):
                continue
            with self._index.read() as snapshot:
                now = snapshot.catalog.by_id.get(entry.id)
                body = snapshot.body(now).strip() or now.description if now and not now.is_index else ""
            held = phrases(body)
            is_copy = entry.fingerprint.hex() in fingerprints or any(hold_most_of(held, sample) for sample in samples)
            if is_copy or withheld.intersection(entry.evidence):
                found.add(entry.id)
            elif now and now.fingerprint == entry.fingerprint:
                cleared.add((entry.id, entry.fingerprint))
        return found
