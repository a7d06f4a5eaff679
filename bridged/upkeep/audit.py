"""What is wrong with the user's memory folders, the most useful first. It only reads."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bridged.agents.agent import INDEX_FILE, Agent
from bridged.arrays import Mask
from bridged.charsets import decode
from bridged.embedding.profile import SAME_LESSON, Profile
from bridged.index.catalog import Catalog, Entry, newest_first
from bridged.index.collection import Collection
from bridged.operations import Advice, Audited, Cued, Finding
from bridged.sources.note_files import Unreadable, read_bytes
from bridged.store.fields import masked_fields
from bridged.store.memories import Stored
from bridged.text import redact
from bridged.text.cues import KEYS, cue_key
from bridged.text.filenames import printable
from bridged.text.frontmatter import read_frontmatter
from bridged.text.links import Link, links_in, spellings
from bridged.text.stored import cues_of, title_of

_REPEATED_IN_PROJECTS = 2

ADVICE = {
    "secret": (
        "Secrets in notes",
        "Replace the secret and take it out of the note. bridged masks it; Claude Code does not",
    ),
    "index_overflow": (
        "MEMORY.md runs past what Claude Code loads",
        "Bring it under {limit} by moving detail into notes",
    ),
    "conflict": ("Notes that disagree", "Correct or delete the one that is wrong"),
    "skipped": ("Files that bridged can't index", "Mend or remove them"),
    "cue": ("Cues that do nothing", "Correct or remove each"),
    "dead_entry": ("MEMORY.md entries that lead nowhere", "Correct the file name, or remove the line"),
    "unlisted": (
        "Notes that MEMORY.md does not list",
        "Add a line for each: without bridged, Claude never hears of them",
    ),
    "repeated": (
        "Lessons repeated in several projects",
        "Move each into the global CLAUDE.md, in Claude Code's folder",
    ),
    "duplicate": (
        "Duplicates within a project",
        "Delete the older copy or, if they are about different things, say so in their text",
    ),
    "encoding": ("Files that are not UTF-8", "Save them as UTF-8, the only encoding that Claude Code reads"),
    "frontmatter": ("Broken frontmatter", "Put quotes around a value that holds a colon, and close the block with ---"),
    "dead_link": ("Links that lead nowhere", "Correct the name, or write the note"),
}


@dataclass(frozen=True)
class Facts:
    """What the index knows of the notes under audit."""

    notes: Sequence[Entry]
    skipped: Sequence[tuple[str, str]]
    folds: Sequence[Sequence[Entry]]
    conflicts: Sequence[tuple[Entry, Entry]]  # the older, and the newer
    repeats: Sequence[Sequence[Entry]]  # close in meaning, in different projects


def gather(index: Collection, scope: Callable[[Catalog], Mask], skipped: Sequence[tuple[str, str]]) -> Facts:
    with index.read() as snapshot:
        catalog = snapshot.catalog
        mask = scope(catalog) & ~catalog.sources.among(["brain"])
        found = catalog.entries(mask)
        notes = sorted(found, key=lambda note: note.path or "")
        copies = [kept for fold in snapshot.folds.all if len(kept := [note for note in fold if mask[note.slot]]) > 1]
        conflicts = [
            (note, other)
            for note in notes
            for other in snapshot.conflicts_of(note)
            if other.home == note.home and newest_first(other) < newest_first(note)
        ]
    rules = [note for note in found if note.type in ("feedback", "user")]
    return Facts(notes, skipped, copies, conflicts, _repeats(index, rules))


def _repeats(index: Collection, rules: list[Entry]) -> list[list[Entry]]:
    """Each rule, with those in other projects that say the same in their own words."""
    vectors, disputed, profile = {}, {}, Profile()
    for rule in rules:
        with index.read() as snapshot:
            if (
                snapshot.catalog.by_slot.get(rule.slot) is rule
                and (found := snapshot.body_vectors([rule.slot])) is not None
            ):
                vectors[rule.id], profile = found[0], snapshot.profile
                disputed[rule.id] = {other.id for other in snapshot.conflicts_of(rule)}
    rules = [rule for rule in rules if rule.id in vectors]
    matrix = np.array(list(vectors.values()))
    repeats = []
    for rule in rules:
        close = (
            rules[at] for at in np.flatnonzero(profile.likeness(matrix @ vectors[rule.id]) >= SAME_LESSON).tolist()
        )
        if others := [other for other in close if other.home != rule.home and other.id not in disputed[rule.id]]:
            repeats.append([rule, *others])
    return repeats


def audit(agent: Agent, facts: Facts, stored: Sequence[Stored], between_files: Callable[[], object]) -> Audited:
    findings = [Finding("skipped", path, 1, reason, []) for path, reason in facts.skipped]
    links: dict[str, list[Link]] = {}
    index_texts: dict[str, str] = {}
    for note in facts.notes:
        between_files()
        findings += _read(agent, note, links, index_texts)
    cued = [Cued(note.id, note.title, note.shown_path, note.cues.written()) for note in facts.notes if note.cues]
    for memory in stored:
        between_files()
        if not memory.archived and cues_of(memory.fields):
            fields = masked_fields(memory.fields)
            cues, whose = cues_of(fields), f"the stored {memory.kind} {memory.id}"
            cued.append(Cued(memory.id, title_of(memory.kind, fields), None, cues.written()))
            findings += [Finding("cue", "", 1, f"in {whose}, {fault}", [memory.id]) for fault in cues.faults()]
        if kinds := sorted({kind for value in memory.fields.values() for kind in redact.redact_value(value)[1]}):
            what = f"the stored {memory.kind} {memory.id} holds what looks like a secret ({', '.join(kinds)})"
            findings.append(Finding("secret", "", 1, f"{what}; forget it, and store it again", [memory.id]))
    findings += _check_links(facts.notes, links, index_texts)
    findings += _check_relations(facts)
    order = list(ADVICE)
    findings.sort(key=lambda finding: order.index(finding.kind))
    counts = Counter(finding.kind for finding in findings)
    advice = ((kind, title, fix.format(limit=agent.index_limit)) for kind, (title, fix) in ADVICE.items())
    summary = [Advice(kind, title, fix, counts[kind]) for kind, title, fix in advice if counts[kind]]
    return Audited(len(facts.notes) + len(facts.skipped), summary, findings, cued)


def _found(kind: str, note: Entry, line: int, what: str, *others: Entry) -> Finding:
    return Finding(kind, printable(note.path or ""), line, printable(what), [note.id, *(other.id for other in others)])


def _read(agent: Agent, note: Entry, links: dict[str, list[Link]], index_texts: dict[str, str]) -> Iterator[Finding]:
    try:
        data, _ = read_bytes(note.path or "")
    except Unreadable:
        return  # gone since it was indexed
    try:
        data.decode()
    except UnicodeDecodeError as error:
        yield _found("encoding", note, data.count(b"\n", 0, error.start) + 1, "this line is not valid UTF-8")
    text = decode(data)
    for secret in redact.find(note.path or ""):
        yield _found("secret", note, 1, f"the file's name looks like a secret ({secret.kind})")
    line, at = 1, 0
    for secret in redact.find(text):
        line, at = line + text.count("\n", at, secret.start), secret.start
        yield _found("secret", note, line, f"looks like a secret ({secret.kind})")
    if (frontmatter := read_frontmatter(text)).fault:
        yield _found("frontmatter", note, frontmatter.fault_line, f"the frontmatter {frontmatter.fault}")
    lines = {cue_key(field.key): field.line for field in frontmatter.fields}
    for key in KEYS:
        yield from (_found("cue", note, lines.get(key, 1), fault) for fault in note.cues.faults_of(key))
    if note.is_index and text[(head := agent.loaded_head(text)) :].strip():
        first, total = text.count("\n", 0, head + 1) + 1, text.rstrip().count("\n") + 1
        yield _found("index_overflow", note, first, f"lines {first} to {total} are never loaded")
    if note.is_index:
        index_texts[note.path or ""] = text
    links[note.id] = links_in(redact.redact(text)[0])


def _check_links(
    notes: Sequence[Entry], links: dict[str, list[Link]], index_texts: dict[str, str]
) -> Iterator[Finding]:
    named: defaultdict[tuple[str | None, str], set[str]] = defaultdict(set)
    for note in notes:
        for spelling in (*spellings(note.path or ""), *spellings(note.title)):
            named[note.home, spelling].add(note.path or "")
    leads_to: dict[str, set[str]] = {}
    for note in notes:
        path = note.path or ""
        leads_to[path] = set()
        for link in links.get(note.id, ()):
            if link.is_path:
                target = os.path.normpath(os.path.join(os.path.dirname(path), os.path.expanduser(link.target)))
                # A note may well link to a file of its repository, which we can't see from here.
                beside = note.is_index or "/" not in link.target.removeprefix("./")
                targets = {target} if os.path.exists(target) or not beside else set()
            else:
                targets = set().union(*(named.get((note.home, each), ()) for each in spellings(link.target)))
            leads_to[path] |= targets
            if not targets:
                shown = link.target if link.is_path else f"[[{link.target}]]"
                yield _found("dead_entry" if note.is_index else "dead_link", note, link.line, f"there is no {shown}")

    indexes = {os.path.dirname(note.path or ""): note.path or "" for note in notes if note.is_index}
    listed = set().union(*(leads_to[index] for index in indexes.values()))
    listed |= set().union(
        *(leads_to.get(path, ()) for path in listed if len(leads_to.get(path, ())) > 4)
    )  # sub-indexes
    unlisted = [note for note in notes if not note.is_index and note.path not in listed]
    per_home = Counter(note.home for note in unlisted)
    for note in sorted(unlisted, key=lambda note: (per_home[note.home], -note.modified)):
        folders = (os.path.dirname(note.path or ""), os.path.dirname(os.path.dirname(note.path or "")))
        if index := next((indexes[folder] for folder in folders if folder in indexes), None):
            name = re.escape(os.path.basename(note.path or ""))
            if not re.search(rf"{name}(?<![\w-]{name})", index_texts.get(index, "")):  # an entry need not be a link
                yield _found("unlisted", note, 1, f"not in {INDEX_FILE}")
        elif note.source == "claude-code":
            yield _found("unlisted", note, 1, f"its folder has no {INDEX_FILE}")


def _check_relations(facts: Facts) -> Iterator[Finding]:
    for older, newer in facts.conflicts:
        yield _found("conflict", older, 1, f"differs from the newer {newer.path or newer.id}", newer)
    for fold in facts.folds:
        newest: dict[str | None, Entry] = {}
        for note in fold:
            if (kept := newest.setdefault(note.home, note)) is not note:
                yield _found("duplicate", note, 1, f"says the same as {kept.path}", kept)
    reported: set[str] = set()
    for notes in sorted((*facts.folds, *facts.repeats), key=lambda notes: -len({note.home for note in notes})):
        first, *rest = {note.home: note for note in reversed(notes)}.values()
        if len(rest) + 1 >= _REPEATED_IN_PROJECTS and not first.is_index and not reported & {note.id for note in notes}:
            reported |= {note.id for note in notes}
            where = ", ".join(note.project or "?" for note in rest[:3]) + (", …" if rest[3:] else "")
            yield _found("repeated", first, 1, f"also learned in {where}", *rest)
