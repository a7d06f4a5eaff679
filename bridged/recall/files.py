"""The notes that are about a file: by a cue, or because they name it. It takes no model call."""

import math
import os
import re
from pathlib import Path

from bridged.cues.cues import Cues
from bridged.embedding.arrays import Mask
from bridged.feedback.weights import voted_down
from bridged.host.repositories import checkout_of, root_of
from bridged.index.catalog import Entry, newest_first
from bridged.index.snapshot import Snapshot
from bridged.markdown.mentions import Way, alludes, is_often_cited, mentions, names_of, subject_of
from bridged.projects.callers import Caller
from bridged.recall.choice import MAX_MEMORIES, Choice, distinct, item_about
from bridged.recall.occasion import Occasion
from bridged.text.terms import phrase_of

# Set by hand, on the tuning projects of benchmarks/moments.py.
_WORTH: dict[Way, float] = {"path": 3, "name": 2.5, "stem": 2, "folder": 1}
_IN_HEAD = 2  # for being in the description too
_NAMED, _SURE = 2, 4.5
_FEW = 2  # a folder that more notes name says nothing about one file in it
_ALLUSION = 0.1  # the confidence that is shown for one
_MAX_READ, _MAX_CHARACTERS = 40, 100_000
_MAX_ALLUDING_CHARACTERS = 10_000  # every word of these is stemmed


def in_repository(path: str, caller: Caller) -> str | None:
    """From the root of the project's checkout or worktree. None for a file elsewhere."""
    if "\0" in path or not caller.root:
        return None
    for spelling in (
        os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)),
        os.path.normpath(path),
    ):
        checkout = checkout_of(os.path.dirname(spelling))
        top = checkout if checkout and root_of(checkout) == caller.root else caller.root
        if spelling != top and Path(spelling).is_relative_to(top):
            return os.path.relpath(spelling, top)
    return None


def cue_for(entry: Entry, path: str, caller: Caller) -> str | None:
    """A glob may start with the repository's own path, or with its name if nothing in it is called the same."""
    root, cues = caller.root or "", entry.cues
    name = os.path.basename(root)
    if not any(f"{name}/" in cue for cue in cues.paths):
        return cues.covers(path)
    cues = Cues(paths=tuple(re.sub(rf"^(!?){re.escape(root)}(?=/)", r"\1", cue) for cue in cues.paths))
    return cues.covers(path, "" if os.path.lexists(os.path.join(root, name)) else f"{name}/")


def about(occasion: Occasion, path: str) -> list[Choice]:
    """Only the project's own memories count: another's paths are of another repository."""
    with occasion.view.index.read() as snapshot:
        catalog, wanted = snapshot.catalog, [name.lower() for name in names_of(path).values()]
        own = occasion.reach(snapshot).own & ~catalog.is_index
        covering = {
            entry: cue
            for entry in catalog.entries(own & catalog.is_cued)
            if (cue := cue_for(entry, path, occasion.caller))
        }
        scores = {
            entry: left
            for entry, score in _naming(snapshot, own, path).items()
            if (left := score - voted_down(occasion.view.standings.tally(entry.id))) > 0
        }
        # The note that is about this very file comes before those about its folder.
        by_cue = sorted(covering, key=lambda each: (-scores.get(each, 0), -len(covering[each]), newest_first(each)))
        choices = [
            Choice(item_about(snapshot, entry, wanted), 1, True, cue=covering[entry])
            for entry in by_cue[: 2 * MAX_MEMORIES]
        ]
        # A note that lists its files has said which it is about, and may name others in passing.
        named = [entry for entry, score in scores.items() if score >= _NAMED and not entry.cues.paths]
        if not (choices or named) and len(scores) <= _FEW:
            named = [entry for entry in scores if not entry.cues.paths]
        for entry in sorted(named, key=lambda each: (-scores[each], newest_first(each)))[
            : max(MAX_MEMORIES - len(choices), 0)
        ]:
            score = scores[entry] + (_IN_HEAD if len(scores) == 1 else 0)
            why = {"names_it": round(scores[entry], 2)}
            choices.append(
                Choice(item_about(snapshot, entry, wanted), min(score / 2 / _SURE, 0.9), score >= _SURE, why)
            )
        if not any(choice.is_sure for choice in choices):
            choices += [
                Choice(item_about(snapshot, entry, wanted), _ALLUSION, False, {"alludes_to_it": 1})
                for entry in _alluding(snapshot, own, path)
            ]
            return distinct(choices)[:MAX_MEMORIES]
        return distinct(choices)


def _alluding(snapshot: Snapshot, own: Mask, path: str) -> list[Entry]:
    """Those that speak of the file without naming it. If many do, its name is only the project's vocabulary."""

    def having(terms: list[str]) -> list[set[int]]:
        return [{slot for slot in each.by_memory[0].tolist() if own[slot]} for each in snapshot.postings(terms)]

    by_word = having(sorted(subject_of(path)))
    globs = (phrase_of(f"{folder}/*{Path(path).suffix}") for folder in path.split("/")[:-1])
    slots = (set.intersection(*by_word) if by_word else set()).union(*having(list(filter(None, globs))))
    entries = sorted((snapshot.catalog.by_slot[slot] for slot in slots), key=newest_first)[:_MAX_READ]
    found = [
        entry
        for entry, text in zip(entries, snapshot.texts(entries), strict=True)
        if not entry.cues.paths and alludes(entry.description, text[:_MAX_ALLUDING_CHARACTERS], path)
    ]
    return found if len(found) <= _FEW else []


def _naming(snapshot: Snapshot, own: Mask, path: str) -> dict[Entry, float]:
    """How plainly each memory names the file. The keywords say which are worth reading."""
    phrases = list(filter(None, map(phrase_of, names_of(path).values())))
    slots = (slot for posting in snapshot.postings(phrases) for slot in posting.by_memory[0].tolist() if own[slot])
    entries = [snapshot.catalog.by_slot[slot] for slot in dict.fromkeys(slots)][:_MAX_READ]
    scores = {}
    for entry, text in zip(entries, snapshot.texts(entries), strict=True):
        if found := mentions(text[:_MAX_CHARACTERS], path):
            best = max(_WORTH[way] for way in found)
            in_head = _IN_HEAD * max((_WORTH[way] >= _NAMED for way in mentions(entry.description, path)), default=0)
            if is_often_cited(path) and not in_head and not ("/" in path and found.keys() & {"path", "folder"}):
                continue
            scores[entry] = best + in_head + (math.log(found.total()) / 2 if best >= _NAMED else 0)
    return scores
