"""The memories that bear on a prompt, a subagent's task or an error."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bridged.embedding.arrays import Mask
from bridged.feedback.standings import Standings
from bridged.index.folds import View
from bridged.index.snapshot import Snapshot
from bridged.markdown.links import links_in
from bridged.recall import gate
from bridged.recall.choice import (
    MAX_MEMORIES,
    Choice,
    Chosen,
    Occasion,
    Question,
    beyond,
    cued,
    distinct,
    item_about,
    item_at,
    reach,
    travels,
)
from bridged.recall.frame import Item
from bridged.recall.gate import Bars
from bridged.recall.past import Turn
from bridged.recall.slips import mended
from bridged.search.adjustments import without_superseded
from bridged.search.keywords import Keywords
from bridged.search.library import Library
from bridged.search.pipeline import Match, Policy, recall
from bridged.search.query import Query
from bridged.text.prompts import WHOLE_CHARACTERS, gist_of, pieces
from bridged.text.snippets import needles
from bridged.text.terms import query_terms

_MAX_PIECES_ASKED = 3
_MAX_WHOLE_CHARACTERS = 900  # of a longer prompt, both ends stand for the whole
_REQUEST_CHARACTERS, _ANSWER_CHARACTERS = 400, 1600  # together, about two of the model's windows
_FEW_WORDS = 3  # so few are close to something by chance, so a note must have most of them
_MOST = 0.5
_NAMED = 0.7  # of a line's words, by rarity. In real output, lines that matched a note by chance had up to 0.67


@dataclass(frozen=True)
class Weighed:
    confidence: float
    bars: Bars
    lacks_words: bool


def for_prompt(library: Library, occasion: Occasion, typed: str, pasted: str, turn: Callable[[], Turn]) -> Chosen:
    """The typed words decide. Only if they find nothing sure, and lean on something else, is that read with them."""
    typed, bars = _encodable(typed), gate.bars(occasion.settings.min_confidence)
    with library.index.read() as snapshot:
        within = reach(library, snapshot, occasion)
        if not (within.own | within.others).any():
            return Chosen()
        named = [
            Choice(item_about(snapshot, entry, cue.lower().split()), 1, True, cue=cue)
            for entry in cued(snapshot, within, occasion.settings)
            if (cue := entry.cues.named_by(typed))
        ]
        if gist_of(typed).words:
            typed = mended(snapshot, library.model.embedder, typed, within.own)
    gist, chosen = gist_of(typed), Chosen()
    if gist.says_something:
        coverage = _MOST if gist.words <= _FEW_WORDS else 0
        chosen = _ask(library, occasion, Question(typed, bars, min_coverage=coverage))
    beside = Chosen()
    if not any(choice.is_sure for choice in chosen.choices):
        if pasted and (gist.refers or gist.leans):
            beside = _ask(library, occasion, Question(f"{typed}\n{_encodable(pasted)}", bars))
        elif gist.leans and (last := turn()).answer:
            question = Question(_joined(last, typed), gate.with_context(bars), in_pieces=False)
            beside = _ask(library, occasion, question)
    ranked = sorted((*chosen.choices, *beside.choices), key=lambda choice: (not choice.is_sure, -choice.confidence))
    order = {choice.entry.id: at for at, choice in reversed(list(enumerate(ranked)))}
    named.sort(key=lambda choice: order.get(choice.entry.id, len(order)))
    choices = distinct((*named, *ranked))[:MAX_MEMORIES]
    elsewhere = None if any(each.is_sure for each in choices) else chosen.elsewhere or beside.elsewhere
    return Chosen(choices, elsewhere, (*chosen.asked, *beside.asked))


def for_error(library: Library, occasion: Occasion, error: str, details: str) -> Chosen:
    """Nobody put a question, so it takes stronger evidence, and there are no pointers.

    A line of the details that a note names comes first, since the error itself may only say that a build failed.
    """
    strict, details = gate.stricter(occasion.settings.min_confidence), _encodable(details)
    bars, error = Bars(strict, strict), _encodable(error)
    lines = _named_lines(library, occasion, details)
    asked = [Question(line, bars, in_pieces=False, min_coverage=_NAMED) for line in lines]
    if gist_of(error).words:
        asked.append(Question(error, bars))
    answers = [_ask(library, occasion, question) for question in asked]
    says_more = gist_of(details).words and details.rpartition("\n")[2] not in error
    if says_more and not any(answer.choices for answer in answers):
        asked.append(Question(f"{error}\n{details}", bars))
        answers.append(_ask(library, occasion, asked[-1]))
    choices = distinct(choice for answer in answers for choice in answer.choices)[:MAX_MEMORIES]
    elsewhere = next((answer.elsewhere for answer in answers if answer.elsewhere), None)
    return Chosen(choices, None if choices else elsewhere, asked)


def _named_lines(library: Library, occasion: Occasion, text: str) -> list[str]:
    """The lines that have nearly all their words in one note. Those with the rarest words come first."""
    rarities = {}
    with library.index.read() as snapshot:
        own = reach(library, snapshot, occasion).own
        for line in pieces(text) if own.any() else ():
            keywords = Keywords(snapshot, query_terms(line))
            if keywords.measure(()).shares["coverage"][own].max() >= _NAMED:
                rarities[line] = keywords.total
    return sorted(rarities, key=lambda line: -rarities[line])[:_MAX_PIECES_ASKED]


def weighed(library: Library, occasion: Occasion, asked: Sequence[Question]) -> dict[str, Weighed]:
    """By id, how sure these questions made us of each candidate, however little: by the one that came nearest."""
    found: list[tuple[str, Weighed]] = []
    strict = gate.stricter(occasion.settings.min_confidence)
    for question in asked:
        queries = _queries(library, occasion, question)
        with library.index.read() as snapshot:
            within = reach(library, snapshot, occasion)
            for scope, bars in ((within.own, question.bars), (within.others, Bars(strict, strict))):
                for match in _matches(snapshot, library.standings, queries, snapshot.folds.view(scope), 0):
                    lacks_words = match.signals["coverage"] < question.min_coverage
                    found.append((match.entry.id, Weighed(round(match.score, 3), bars, lacks_words)))
    return dict(sorted(found, key=lambda pair: pair[1].confidence / max(pair[1].bars.pointer, 1e-9)))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _joined(turn: Turn, typed: str) -> str:
    """A long answer keeps more of its end, which is where it proposes something."""
    requests = " ".join(request[:_REQUEST_CHARACTERS] for request in reversed(turn.requests))[-_REQUEST_CHARACTERS:]
    answer, third = turn.answer, _ANSWER_CHARACTERS // 3
    if len(answer) > _ANSWER_CHARACTERS:
        answer = f"{answer[:third]} {answer[-2 * third :]}"
    return _encodable(f"{requests} {answer} {typed}")


def _queries(library: Library, occasion: Occasion, question: Question) -> list[Query]:
    with library.index.read() as snapshot:
        if not (visible := occasion.caller.visible(snapshot.catalog)).any():
            return []
        texts = questions(snapshot, question.text, visible) if question.in_pieces else [question.text]
    return list(map(library.query, texts))


def _ask(library: Library, occasion: Occasion, question: Question) -> Chosen:
    queries, settings = _queries(library, occasion, question), occasion.settings
    with library.index.read() as snapshot:
        within = reach(library, snapshot, occasion)

        def matching(scope: Mask, bar: float) -> list[Match]:
            found = _matches(snapshot, library.standings, queries, snapshot.folds.view(scope), bar)
            return [match for match in found if match.signals["coverage"] >= question.min_coverage]

        matches, strict = matching(within.own, question.bars.pointer), gate.stricter(settings.min_confidence)
        if settings.scope == "all":
            matches += [match for match in matching(within.others, strict) if travels(match.entry)]
            matches.sort(key=lambda match: -match.score)
        choices = _choices(snapshot, matches, occasion, question.bars)
        if settings.scope == "all" or not question.in_pieces or any(choice.is_sure for choice in choices):
            return Chosen(choices, None, [question])
        return Chosen(choices, next((match.entry for match in matching(within.others, strict)), None), [question])


def questions(snapshot: Snapshot, text: str, scope: Mask) -> list[str]:
    """The prompt; and of a long one, also the few parts whose words the memories know best."""
    if len(text) <= WHOLE_CHARACTERS:
        return [text]

    def promise(part: str) -> float:
        keywords = Keywords(snapshot, query_terms(part))
        return float(keywords.bm25[scope].max() / keywords.total**0.5)

    half = _MAX_WHOLE_CHARACTERS // 2
    whole = text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"
    return [whole, *sorted(pieces(text), key=promise, reverse=True)[:_MAX_PIECES_ASKED]]


def _matches(snapshot: Snapshot, standings: Standings, queries: Sequence[Query], view: View, bar: float) -> list[Match]:
    """The surest first."""
    matches: list[Match] = []
    for number, query in enumerate(queries if view.mask.any() else ()):
        standing = without_superseded(snapshot, query, view)
        score = partial(gate.score, in_scope=int(standing.mask.sum()), bar=bar, piece=number > 0)
        matches += recall(snapshot, standings, query, Policy(standing, score, MAX_MEMORIES))
    surest = {match.entry.slot: match for match in sorted(matches, key=lambda match: match.score)}
    return sorted(surest.values(), key=lambda match: -match.score)


def _choices(snapshot: Snapshot, matches: list[Match], occasion: Occasion, bars: Bars) -> list[Choice]:
    choices = []
    for match in matches[: 3 * MAX_MEMORIES]:
        whole = item_at(snapshot, match.entry, match.text, max(match.ordinal - 1, 0), needles(match.query.terms))
        if (item := beyond(whole, occasion.loaded)) and not _only_lists(item, matches):
            why = {name: round(value, 3) for name, value in match.signals.items() if value}
            choices.append(Choice(item, round(match.score, 3), match.score >= bars.quote, why))
    return distinct(choices)[:MAX_MEMORIES]


def _only_lists(item: Item, matches: list[Match]) -> bool:
    """A passage of an index file adds nothing beside the note that it points to."""
    if not (item.entry.is_index and item.spans):
        return False
    span = item.spans[item.best]
    listed = {os.path.basename(link.target) for link in links_in(item.text[span.start : span.end])}
    notes = (match.entry for match in matches if match.entry.home == item.entry.home and not match.entry.is_index)
    return any(os.path.basename(note.path or "") in listed for note in notes)
