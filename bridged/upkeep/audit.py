"""What is wrong with the user's memories, place by place. It only reads. `findings.py` gathers it by cause."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bridged import secrets
from bridged.agents.known import Agents, keeper_of
from bridged.cues.cues import KEYS, cue_key
from bridged.embedding.arrays import Mask
from bridged.embedding.profile import SAME_LESSON
from bridged.host.charsets import decode
from bridged.index.catalog import Catalog, Entry, newest_first
from bridged.index.document import digest
from bridged.index.snapshot import Snapshot
from bridged.markdown.frontmatter import NOT_YAML, read_frontmatter
from bridged.markdown.links import links_in, spellings
from bridged.memories.intake import masked_fields
from bridged.memories.table import Stored
from bridged.memories.texts import cues_of, title_of
from bridged.notes.note_files import Unreadable, read_bytes
from bridged.notes.stale.staleness import Gone, Staleness
from bridged.projects.callers import Window
from bridged.recall.disputes import rivals_of
from bridged.secrets.filenames import printable
from bridged.upkeep.findings import Fault
from bridged.upkeep.link_faults import Reading, link_faults
from bridged.upkeep.operations import Cued

_REPEATED_IN_PROJECTS = 2
_SECRET_DIGITS = 5  # of its hash: they tell one user's secrets apart, and only a hash of them is shown or kept


@dataclass(frozen=True)
class Facts:
    """What the index knows of the notes under audit."""

    notes: Sequence[Entry]
    folds: Sequence[Sequence[Entry]]
    conflicts: Sequence[tuple[Entry, Entry]]  # the older, and the newer; either may be a stored memory
    repeats: Sequence[Sequence[Entry]]  # close in meaning, in different projects


def gather(index: Window, scope: Callable[[Catalog], Mask], stored: Sequence[Stored]) -> Facts:
    with index.read() as snapshot:
        catalog = snapshot.catalog
        mask = scope(catalog) & ~catalog.sources.among(["brain"])
        found = catalog.entries(mask)
        notes = sorted(found, key=lambda note: note.path or "")
        copies = copies_among(snapshot, notes)
        ids = {memory.id for memory in stored} | {note.id for note in notes}
        suspects = [note for note in notes if note.slot in snapshot.disputed]
        others = catalog.entries(catalog.sources.among(["agentdb"]))
        suspects += [entry for entry in others if entry.id in ids or not entry.home]
    pairs = {pair for pair in _conflicts(index, suspects) if {pair[0].id, pair[1].id} & ids}
    rules = [note for note in found if note.type in ("feedback", "user")]
    conflicts = sorted(pairs, key=lambda pair: (newest_first(pair[1]), newest_first(pair[0])))
    return Facts(notes, copies, conflicts, _repeats(index, rules))


def _conflicts(index: Window, suspects: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
    for entry in suspects:
        with index.read() as snapshot:
            rivals = rivals_of(snapshot, entry) if snapshot.catalog.by_slot.get(entry.slot) is entry else []
        for other in rivals:
            if other.source != "brain":
                yield (entry, other) if newest_first(other) < newest_first(entry) else (other, entry)


def _repeats(index: Window, rules: list[Entry]) -> list[list[Entry]]:
    """Each rule, with those in other projects that say the same in their own words."""
    with index.read() as snapshot:
        rules = [rule for rule in rules if snapshot.catalog.by_slot.get(rule.slot) is rule]
        if snapshot.unembedded:
            rules = [rule for rule in rules if snapshot.body_vectors([rule.slot]) is not None]
        if not rules or (vectors := snapshot.body_vectors([rule.slot for rule in rules])) is None:
            return []
        disputed, profile = [snapshot.conflicts_of(rule) for rule in rules], snapshot.profile
    repeats = []
    for rule, vector, rivals in zip(rules, vectors, disputed, strict=True):
        close = (rules[at] for at in np.flatnonzero(profile.likeness(vectors @ vector) >= SAME_LESSON).tolist())
        if others := [other for other in close if other.home != rule.home and other not in rivals]:
            repeats.append([rule, *others])
    return repeats


def cued_in(facts: Facts, stored: Sequence[Stored]) -> list[Cued]:
    cued = [Cued(note.id, note.title, note.shown_path, note.cues.written()) for note in facts.notes if note.cues]
    for memory in stored:
        if not memory.archived and cues_of(memory.fields):
            fields = masked_fields(memory.fields)
            cued.append(Cued(memory.id, title_of(memory.kind, fields), None, cues_of(fields).written()))
    return cued


def faults_in(
    facts: Facts, readings: Sequence[Reading], stored: Sequence[Stored], between_files: Callable[[], object]
) -> list[Fault]:
    faults = [fault for each in readings for fault in each.faults]
    for memory in stored:
        between_files()
        faults += _check_stored(memory)
    return [*faults, *link_faults(readings), *_check_relations(facts)]


def copies_among(snapshot: Snapshot, notes: Sequence[Entry]) -> list[list[Entry]]:
    slots = {note.slot for note in notes}
    return [kept for fold in snapshot.folds.all if len(kept := [note for note in fold if note.slot in slots]) > 1]


def duplicate_faults(folds: Sequence[Sequence[Entry]]) -> Iterator[Fault]:
    for fold in folds:
        newest: dict[str | None, Entry] = {}
        for note in fold:
            if (kept := newest.setdefault(note.home, note)) is not note:
                fault = Fault.at("duplicate", note, 1, f"says the same as {kept.path}", kept)
                yield fault.of(kept.id, together=f"these say the same as {kept.path}")


def stale_faults(notes: Sequence[Entry], staleness: Staleness) -> Iterator[Fault]:
    staleness.refresh(notes)
    return (stale_fault(note, gone) for note in notes for gone in staleness.of(note, dismissed_too=True))


def stale_fault(note: Entry, gone: Gone) -> Fault:
    name = f"{gone.path} (now {gone.moved_to})" if gone.moved_to else gone.path
    what = f"{gone.path} has moved to {gone.moved_to}" if gone.moved_to else f"{gone.path} is gone"
    return Fault.at("stale", note, gone.line, what).of(note.id, state=gone.path, together="gone", name=name)


def skipped(path: str, home: str | None, reason: str) -> Fault:
    fault = Fault("skipped", printable(path), 1, reason, [], home, "", path)
    return fault.of(home, os.path.dirname(path), reason)


def _check_stored(memory: Stored) -> Iterator[Fault]:
    def fault(kind: str, what: str) -> Fault:
        return Fault(kind, "", 1, what, [memory.id], memory.home, f"{memory.id} {what}", "")

    whose = f"the stored {memory.kind} {memory.id}"
    if not memory.archived and cues_of(memory.fields):
        yield from (fault("cue", f"in {whose}, {each}") for each in cues_of(masked_fields(memory.fields)).faults())
    if kinds := sorted({kind for value in memory.fields.values() for kind in secrets.redact_value(value)[1]}):
        what = f"{whose} holds what looks like a secret ({', '.join(kinds)})"
        yield fault("secret", f"{what}; forget it, and store it again")


def _secrets(note: Entry, text: str, lead: str = "") -> Iterator[Fault]:
    line, at = 1, 0
    for secret in secrets.find(text):
        line, at = line + text.count("\n", at, secret.start), secret.start
        fault = Fault.at("secret", note, line, f"{lead}looks like a secret ({secret.kind})")
        which = digest(ascii(text[secret.start : secret.end])).hex()[:_SECRET_DIGITS]
        yield fault.of(which, together=f"the same secret ({secret.kind}) is in")


def read(agents: Agents, note: Entry) -> Reading:
    names = [*spellings(note.path or ""), *spellings(note.title)]
    try:
        data, _ = read_bytes(note.path or "")
    except Unreadable:
        return Reading(note, names)  # gone since it was indexed
    text = decode(data)
    faults = list(_check_file(agents, note, data, text))
    return Reading(note, names, faults, links_in(secrets.redact(text)[0]), text if note.is_index else "")


def _check_file(agents: Agents, note: Entry, data: bytes, text: str) -> Iterator[Fault]:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        fault = Fault.at("encoding", note, data.count(b"\n", 0, error.start) + 1, "this line is not valid UTF-8")
        yield fault.of(note.home, together="these are not valid UTF-8")
    yield from _secrets(note, note.path or "", "the file's name ")
    yield from _secrets(note, text)
    if (frontmatter := read_frontmatter(text)).fault:
        fault = Fault.at("frontmatter", note, frontmatter.fault_line, f"the frontmatter {frontmatter.fault}")
        is_read = frontmatter.fault == NOT_YAML and bool(frontmatter.description)
        yield fault.of(note.home, frontmatter.fault, is_read).minor(is_read)
    lines = {cue_key(field.key): field.line for field in frontmatter.fields}
    for key in KEYS:
        for what in note.cues.faults_of(key):
            yield Fault.at("cue", note, lines.get(key, 1), what).of(note.home, what)
    if note.is_index and text[(head := keeper_of(Path(note.path or ""), agents).loaded_head(text)) :].strip():
        first, total = text.count("\n", 0, head + 1) + 1, text.rstrip().count("\n") + 1
        yield Fault.at("index_overflow", note, first, f"lines {first} to {total} are never loaded").of(note.id)


def _named(entry: Entry) -> str:
    return entry.path or f'stored {entry.kind} {entry.id} ("{entry.title}")'


def _check_relations(facts: Facts) -> Iterator[Fault]:
    outdated: set[str] = set()
    for older, newer in facts.conflicts:
        if older.id not in outdated or not older.home:  # its newest rival stands for the rest of its project
            outdated.add(older.id)
            what = f"the {_named(older)} " * (not older.path) + f"differs from the newer {_named(newer)}"
            yield Fault.at("conflict", older, 1, what, newer).of(
                newer.id,
                state=(older.fingerprint + newer.fingerprint).hex(),
                together=f"these differ from the newer {_named(newer)}",
            )
    yield from duplicate_faults(facts.folds)
    reported: set[str] = set()
    for notes in sorted((*facts.folds, *facts.repeats), key=lambda notes: -len({note.home for note in notes})):
        first, *rest = {note.home: note for note in reversed(notes)}.values()
        if len(rest) + 1 >= _REPEATED_IN_PROJECTS and not first.is_index and not reported & {note.id for note in notes}:
            reported |= {note.id for note in notes}
            where = ", ".join(note.project or "?" for note in rest[:3]) + (", …" if rest[3:] else "")
            fault = Fault.at("repeated", first, 1, f"also learned in {where}", *rest)
            yield fault.of(*sorted(fault.ids), state="").minor(not rest[1:])  # two projects are not all projects
