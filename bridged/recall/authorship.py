"""Noting which rules were written while no person was looking: in a headless run, or by a subagent."""

import os
import time
from collections.abc import Container, Iterable, Iterator

from bridged.agents.agent import Agent
from bridged.agents.moment import Moment
from bridged.cues.operands import files_changed
from bridged.index.catalog import Entry
from bridged.index.document import Content, digest, parse_note
from bridged.recall.coaching import is_a_note
from bridged.rules.rule import STANDING_TYPES, file_key, keys_of, origin_of, text_of, wording_of
from bridged.search.view import View

_JUST_NOW_SECONDS = 60


def shown(rule: Entry) -> str:
    """What it counts as, once the user has seen a line of it. This outlives the rule, and so doesn't name it."""
    return digest(f"{rule.id} {wording_of(rule)}").hex()


def note_authorship(agent: Agent, moment: Moment, view: View, ever_told: Container[str]) -> None:
    """A file that is written in the user's presence is theirs again. A wording is theirs only by adoption."""
    is_unattended, standings, paths = moment.is_headless or bool(moment.subagent), view.standings, _written(moment)
    for path in (each for each in paths if each.endswith(".md") and "\0" not in each):
        note = parse_note(text_of(path) if is_unattended else "")
        is_marked = bool(note.cues) or note.type in STANDING_TYPES
        if is_marked and not _copies_the_users(note, paths, view):
            standings.mark(wording_of(note), "unattended", True)
        if is_marked != (file_key(path) in standings.unattended) and is_a_note(path, agent, view):
            standings.mark(file_key(path), "unattended", is_marked)
    if is_unattended and ((moment.memory and moment.is_edited) or "remember" in moment.command):
        for entry in _just_stored(moment, view):
            if shown(entry) not in ever_told and entry.id not in standings.unattended:
                standings.mark(entry.id, "unattended", True)


def _copies_the_users(note: Content, written: Iterable[str], view: View) -> bool:
    with view.index.read() as snapshot:
        alike = [each for each in snapshot.catalog.saying(note.fingerprint) if each.path and each.cues == note.cues]
    files = set(map(file_key, written))
    return any(files.isdisjoint(keys_of(each)) and origin_of(each, view) == "own" for each in alike)


def _written(moment: Moment) -> list[str]:
    if moment.trigger == "file":
        return [moment.path, *moment.other_paths] if moment.is_edited or moment.text else []
    names = files_changed(moment.command) if moment.trigger == "output" and ".md" in moment.command else []
    return [os.path.normpath(os.path.join(moment.cwd, os.path.expanduser(name))) for name in names]


def _just_stored(moment: Moment, view: View) -> Iterator[Entry]:
    """By a tool, which says what it stored; or by `bridgectl`, whose output may have gone anywhere."""
    with view.index.read() as snapshot:
        catalog = snapshot.catalog
        recent = catalog.entries(
            catalog.sources.among(["agentdb"]) & (catalog.modified > time.time() - _JUST_NOW_SECONDS)
        )
    is_by_command = moment.trigger in ("output", "failure") and "bridgectl" in moment.command
    homes = (view.caller.project, None) if is_by_command else ()
    return (each for each in recent if each.id == moment.memory or each.home in homes)
