"""Why not: the memories that came nearest to a moment, and what stopped each."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from bridged.agents.moment import Moment
from bridged.cues.shell import simple_commands
from bridged.embedding import profile
from bridged.index.catalog import Entry
from bridged.index.snapshot import Snapshot
from bridged.recall import files, prompts
from bridged.recall import operations as ops
from bridged.recall.choice import MAX_MEMORIES, Chosen, Occasion, beyond, item_at, reach, travels
from bridged.recall.prompts import Weighed
from bridged.search.hits import best_matches
from bridged.search.library import Library
from bridged.search.pipeline import Match
from bridged.search.scope import Scope
from bridged.text.excerpts import clipped
from bridged.text.quotes import in_quotes

_OWN, _OTHERS = 4, 2
_QUERY_CHARACTERS = 2000


@dataclass(frozen=True)
class Miss:
    entry: Entry
    cause: ops.Cause
    reason: str
    confidence: float | None = None
    needed: float | None = None


def misses(library: Library, occasion: Occasion, moment: Moment, chosen: Chosen) -> list[Miss]:
    """Of those that were not chosen, the nearest first. A memory whose cue matches is nearer than any other."""
    caller, path = occasion.caller, moment.path and files.in_repository(moment.path, occasion.caller)
    text = chosen.asked[-1].text if chosen.asked else moment.text or moment.command or path or moment.pasted
    query = library.query(text[:_QUERY_CHARACTERS].encode(errors="replace").decode())
    weighed = prompts.weighed(library, occasion, chosen.asked)
    is_question = bool(chosen.asked) or moment.trigger != "prompt"
    with library.index.read() as snapshot:
        catalog = snapshot.catalog
        cued = [
            each for each in catalog.entries(caller.visible(catalog) & catalog.is_cued) if _cues(each, moment, path)
        ]
        own, anywhere = (
            best_matches(snapshot, library.standings, query, Scope(caller, project), limit)
            for project, limit in ((caller.project, _OWN), (None, _OTHERS))
        )
        bar = min(own[0].score, profile.GOOD_HIT) if own else 0
        near = sorted(
            (*own, *(each for each in anywhere if each.score >= bar and is_question)), key=lambda each: -each.score
        )
        judge = _Judge(library, snapshot, occasion, moment, weighed, {each.entry: each for each in near})
        taken = {choice.entry.fingerprint for choice in chosen.choices}
        entries = dict.fromkeys((*cued[: _OWN + _OTHERS], *(each.entry for each in near)))
        return [next(judge.obstacles(entry, entry in cued)) for entry in entries if entry.fingerprint not in taken]


def too_unsure(entry: Entry, confidence: float, needed: float, what: str) -> Miss:
    sure = f"{confidence:.0%}" if confidence >= 0.01 else "under 1%"
    return Miss(entry, "unsure", f"bridged is {sure} sure of it, and {what} takes {needed:.0%}", confidence, needed)


def _cues(entry: Entry, moment: Moment, path: str | None) -> str | None:
    if moment.trigger == "command":
        return entry.cues.forbids(simple_commands(moment.command))
    return entry.cues.covers(path) if path else entry.cues.named_by(moment.text * (moment.trigger == "prompt"))


@dataclass(frozen=True)
class _Judge:
    library: Library
    snapshot: Snapshot
    occasion: Occasion
    moment: Moment
    weighed: dict[str, Weighed]
    near: dict[Entry, Match]

    def obstacles(self, entry: Entry, is_cued: bool) -> Iterator[Miss]:
        """In the order in which the hook meets them. The last always holds."""
        yield from self._out_of_reach(entry)
        rivals = [each for each in self.snapshot.conflicts_of(entry) if each.home == entry.home]
        if entry.id not in self.weighed and (newer := next((r for r in rivals if r.modified > entry.modified), None)):
            yield Miss(entry, "superseded", f"the newer {in_quotes(clipped(newer.title, 60))} says otherwise")
        if entry.id not in self.weighed and (older := next((r for r in rivals if r.id in self.weighed), None)):
            title = in_quotes(clipped(older.title, 60))
            yield Miss(entry, "superseded", f"{title} says otherwise, and has more of the words")
        trigger = self.moment.trigger
        if trigger == "command" and self.occasion.settings.commands == "off":
            yield Miss(entry, "off", "recall.commands is off")
        if not is_cued:
            yield from self._unmatched(entry) if trigger in ("command", "file") else self._too_weak(entry)
        yield Miss(entry, "crowded", f"others came before it or say the same, and {MAX_MEMORIES} are given at most")

    def _out_of_reach(self, entry: Entry) -> Iterator[Miss]:
        occasion, loaded = self.occasion, self.occasion.loaded
        if entry.slot in self.library.mutes(self.snapshot):
            yield Miss(entry, "muted", f"it is muted; `bridgectl unmute {entry.id}` undoes that")
        if entry.state == "archived":
            yield Miss(entry, "archived", "it is archived")
        if loaded and loaded.path == entry.path and (match := self.near.get(entry)):
            item = item_at(self.snapshot, entry, match.text, max(match.ordinal - 1, 0), ())
            if not beyond(item, loaded):
                yield Miss(entry, "loaded", f"the agent already has this part of {os.path.basename(loaded.path)}")
        if not reach(self.library, self.snapshot, occasion).own[entry.slot]:
            how = f"`bridgectl scope {entry.id} all` brings it to every project"
            if occasion.settings.scope != "all" or self.moment.trigger == "file":
                yield Miss(entry, "elsewhere", f"it is another project's; {how}")
            if not travels(entry):
                yield Miss(entry, "elsewhere", f"it is another project's rule or index, which stays there; {how}")

    def _unmatched(self, entry: Entry) -> Iterator[Miss]:
        key = "avoid_commands" if self.moment.trigger == "command" else "paths"
        if cues := entry.cues.written().get(key):
            yield Miss(entry, "cue", f"its {key} don't match: {clipped(', '.join(map(in_quotes, cues)), 200)}")
        elif key == "paths":
            yield Miss(entry, "cue", "it has no paths cue, and doesn't name this file plainly enough")
        else:
            yield Miss(entry, "cue", "it has no avoid_commands cue, and only a cue stops a command")

    def _too_weak(self, entry: Entry) -> Iterator[Miss]:
        if not self.weighed:
            yield Miss(entry, "vague", "the words say too little by themselves, and no `when` cue has them")
        elif not (its := self.weighed.get(entry.id)):
            yield Miss(entry, "unsure", "many others are nearer")
        elif its.confidence < (needed := its.bars.pointer):
            yield too_unsure(entry, its.confidence, needed, "a pointer" if needed < its.bars.quote else "this")
        elif its.lacks_words:
            yield Miss(entry, "vague", "the prompt is short, and the memory has fewer than half of its words")
