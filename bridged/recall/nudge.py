"""When the user repeats themselves: the rule that covers it, or a line that asks for one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from bridged.conversations.matches import turn_id
from bridged.embedding import profile
from bridged.embedding.arrays import Floats
from bridged.embedding.model import Embedding
from bridged.index.catalog import Entry
from bridged.recall.decision import Decision, line_for, on_a_line
from bridged.recall.occasion import Occasion
from bridged.rules.rule import STANDING_TYPES, is_the_users
from bridged.rules.typed import Typed
from bridged.secrets import redact
from bridged.text.excerpts import clipped
from bridged.text.quotes import enclosed, in_quotes
from bridged.text.sentences import sentence_key, sentences_of

_READ = 0.9  # of a sentence's words, for the model's word to be taken on it
_QUOTED_CHARACTERS, _TURNS = 160, 4
_NUDGE = (
    "bridged: the user typed much the same on {when} (turn {turn}): {words} If they had to ask for a step or a way of "
    "working that they want by default, store that standing wish with agentdb_pattern_store and cues."
)
_AGAIN = "The user has had to say this again. It is already a standing wish of theirs, as it was saved:"


@dataclass(frozen=True)
class _Repeat:
    sentence: str
    vector: Floats
    earlier: str
    page: Entry
    turns: Sequence[str]  # in which its like was typed, the nearest first
    is_new: bool  # no nudge has been given on its subject


def nudge(occasion: Occasion, quoted: Sequence[Entry]) -> Decision:
    """`quoted` are the memories that the prompt brings anyway."""
    moment, project = occasion.moment, occasion.caller.project
    is_typed = not (moment.is_headless or moment.subagent)
    if not (is_typed and project and occasion.archive.is_open and occasion.view.model.embedder):
        return Decision()
    repeats = _repeats(occasion, project, sentences_of(redact(moment.text[:2000])[0]))
    covered = [(each, _covering(occasion, each, quoted)) for each in repeats]
    rules = (rule for _, rule in covered if rule and _lateness(rule) not in occasion.session.told)
    said = next((_late(occasion, rule, quoted) for rule in rules if not occasion.view.is_muted(rule.id)), Decision())
    if new := [each for each, rule in covered if each.is_new and not rule]:
        when, turn = date.fromtimestamp(new[0].page.modified).isoformat(), new[0].turns[0]
        text = _NUDGE.format(when=when, turn=turn, words=in_quotes(clipped(new[0].earlier, _QUOTED_CHARACTERS)))
        # The agent judges the whole prompt, so none of its sentences is asked about again.
        keys = [_subject(project, sentence_key(words)) for each in new for words in (each.sentence, each.earlier)]
        said = said.then(Decision(text, nudge=turn, once_ever=keys))
    return said


def _subject(project: str, key: int) -> str:
    return f"nudge {sentence_key(project):x} {key:x}"


def _lateness(rule: Entry) -> str:
    return f"late {rule.fingerprint.hex()}"


def _repeats(occasion: Occasion, project: str, sentences: Sequence[str]) -> list[_Repeat]:
    """The closest first."""
    archive, session = occasion.archive, occasion.moment.session
    with archive.pages.read() as snapshot:
        if not (sentences and snapshot.embedded and archive.within(snapshot, project).any()):
            return []
    read: dict[str, Embedding] = {each: its for each in sentences if (its := occasion.embedding(each))}
    with archive.pages.read() as snapshot:
        typed = Typed.of(snapshot, archive, project)
        if not (typed.keys and read and all(each.model == snapshot.model for each in read.values())):
            return []
        likeness = typed.likeness(np.array([each.vector for each in read.values()]))
        is_elsewhere, keys = ~typed.are_of(session), np.array(typed.keys)
        found = []
        for (sentence, embedding), alike in zip(read.items(), likeness.T, strict=True):
            if embedding.trust < _READ:  # all that the model can't read is alike to it
                alike = (keys == sentence_key(sentence)).astype(np.float32)
            if (closeness := (alike * is_elsewhere)[at := int((alike * is_elsewhere).argmax())]) >= profile.SAID_BEFORE:
                near = keys[alike >= profile.SAME_SUBJECT].tolist()
                is_new = not any(_subject(project, key) in occasion.ever_told for key in near)
                others = (each for each in np.argsort(-alike)[:_TURNS].tolist() if alike[each] >= profile.SAID_BEFORE)
                said = {each: typed.said(each) for each in (at, *others)}
                turns = [turn_id(typed.pages[each], line) for each, (_, line) in said.items()]
                repeat = _Repeat(sentence, embedding.vector, said[at][0], typed.pages[at], turns, is_new)
                found.append((closeness, repeat))
    return [each for _, each in sorted(found, key=lambda pair: -pair[0])]


def _covering(occasion: Occasion, repeat: _Repeat, quoted: Sequence[Entry]) -> Entry | None:
    """The nearest rule, or note on how to work, if one is near. One that is muted has been judged already."""
    with occasion.view.index.read() as snapshot:
        catalog, reach = snapshot.catalog, occasion.reach(snapshot)
        is_a_rule = catalog.is_cued | catalog.types.among(STANDING_TYPES) | catalog.mask_of(each.id for each in quoted)
        muted = reach.muted & catalog.homes.among([occasion.caller.project, None])
        slots, _, texts = catalog.passages_of((reach.own | muted) & is_a_rule & ~catalog.is_index)
        if not len(slots):
            return None
        likeness = snapshot.profile.likeness(snapshot.cosines(repeat.vector, texts))
        # One that was drawn from such a turn may be worded quite otherwise, but a turn may have several wishes.
        drawn = [each.slot for each in catalog.entries(catalog.is_cued) if {*each.evidence} & {*repeat.turns}]
        likeness = likeness * (1 + np.isin(slots, drawn))
        if likeness.max() >= profile.COVERED_BY_RULE:
            return catalog.by_slot[int(slots[likeness.argmax()])]
        return next((each for each in quoted if each.cues.named_by(occasion.moment.text)), None)


def _late(occasion: Occasion, rule: Entry, quoted: Sequence[Entry]) -> Decision:
    counted = Decision(late=[rule.id], once=[_lateness(rule)])
    with occasion.view.index.read() as snapshot:
        is_coming = rule in quoted and not occasion.session.knows(rule)
        if is_coming or rule.id not in snapshot.catalog.by_id or not is_the_users(rule, occasion.view):
            return counted
        listed = on_a_line(snapshot, rule, "said again")
    return counted.then(Decision(enclosed(_AGAIN, [line_for(listed)]), listed=[listed]))
