"""The sentences of notes and of a repository's instructions that forbid or require something, and have no cue.

Agents break those although they are loaded. The words that are looked for only nominate: the agent judges.
"""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bridged.index.catalog import newest_first
from bridged.notes.exclusions import Exclusions
from bridged.projects.callers import Caller
from bridged.projects.workplaces import is_within
from bridged.rules.rule import bare, has_lapsed, origin_of, text_of, top_of
from bridged.search.view import View
from bridged.secrets import redact
from bridged.text.sentences import split

_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", ".claude/rules/**/*.md")
_DEMANDING = re.compile(
    r"\b(?:always|never|don['’]?t|do not|should(?:n['’]?t| not)|must|stop|avoid|instead|rather than|prefer\w*|forbidden"
    r"|required|only use|make sure|before (?:\w+ )?(?:commit|push|finish)\w*|from now on|going forward|next time"
    r"|every time|whenever|remember|we use|i told you|why (?:did|are|do) you|you (?:keep|should|forgot))\b|^\W*no\b",
    re.IGNORECASE,
)
_NOT_PROSE = re.compile(r"\A---\n.*?\n---\n|^ *```.*?^ *```|<!--.*?-->", re.DOTALL | re.MULTILINE)
_WRAPPED = re.compile(r"(?<=[\w,`])\n *(?=[a-z`(])")
_MAX_CHARACTERS = 300


@dataclass(frozen=True)
class Demands:
    source: str  # a file's path from the top of the repository, or a note's id
    is_the_repositorys: bool
    sentences: list[str]


def is_a_demand(text: str) -> bool:
    return bool(_DEMANDING.search(text))


def demands_in(view: View, exclusions: Exclusions) -> Iterator[Demands]:
    """A sentence comes once, and not at all if a rule restates it."""
    with view.index.read() as snapshot:
        catalog, muted = snapshot.catalog, view.mutes()
        own = catalog.entries(catalog.homes.among([view.caller.project]) & catalog.states.among(["live"]))
        standing = (each for each in own if each.cues.wording and not has_lapsed(each, view.caller))
        restated = [bare(" ".join(each.cues.wording)) for each in standing]
        notes = sorted((each for each in own if each.path and not (each.cues or each.is_index)), key=newest_first)
        texts = [
            (each.id, origin_of(each, view) != "own", snapshot.body(each)) for each in notes if each.slot not in muted
        ]
    seen = set[str]()
    for source, is_theirs, text in (*_files(view.caller, exclusions), *texts):
        found = []
        for sentence in split(_WRAPPED.sub(" ", _NOT_PROSE.sub("", text))):
            is_new = (words := bare(sentence)) not in seen and not any(each in words for each in restated)
            is_prose = len(sentence) <= _MAX_CHARACTERS and sentence[0] != "#" and " " in words
            if is_new and is_prose and is_a_demand(sentence):
                seen.add(words)
                found.append(sentence)
        if found:
            yield Demands(source, is_theirs, found)


def _files(caller: Caller, exclusions: Exclusions) -> Iterator[tuple[str, bool, str]]:
    """Not through a link that leads out: whoever wrote the repository chose where it leads."""
    if not (top := top_of(caller)):
        return
    for name in (name for each in _FILES for name in sorted(glob.glob(each, root_dir=top, recursive=True))):
        path, in_main_checkout = os.path.join(top, name), os.path.join(caller.root or top, name)
        is_excluded = any(exclusions.cover(each, caller.projects.claude) for each in (path, in_main_checkout))
        if is_within(os.path.realpath(path), os.path.realpath(top)) and not is_excluded:
            yield name, True, redact(text_of(path).replace("\r\n", "\n"))[0]
