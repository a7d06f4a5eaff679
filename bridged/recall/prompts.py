"""The memories that bear on a prompt, a subagent's task or an error."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bridged.embedding.arrays import Mask
from bridged.index.catalog import Entry
from bridged.index.snapshot import Snapshot
from bridged.markdown.links import links_in
from bridged.recall import gate
from bridged.recall.choice import MAX_MEMORIES, Choice, Chosen, beyond, distinct, item_about, item_at
from bridged.recall.frame import Item
from bridged.recall.gate import Bars
from bridged.recall.occasion import Occasion, Rejection, already_loaded, too_unsure, travels
from bridged.recall.past import LastTurn
from bridged.recall.slips import mended
from bridged.search.adjustments import without_superseded
from bridged.search.keywords import Keywords, is_two_letters
from bridged.search.pipeline import Match, Policy, recall
from bridged.search.query import Query
from bridged.text.excerpts import clipped
from bridged.text.prompts import WHOLE_CHARACTERS, gist_of, pieces
from bridged.text.quotes import in_quotes
from bridged.text.snippets import needles
from bridged.text.terms import query_terms

_MAX_PIECES_ASKED = 3
_MAX_WHOLE_CHARACTERS = 900  # of a longer prompt, both ends stand for the whole
_REQUEST_CHARACTERS, _ANSWER_CHARACTERS = 400, 1600  # together, about two of the model's windows
_FEW_WORDS = 3  # so few are close to something by chance, so a note must have most of them
_MOST = 0.5
_BARE_ERROR_WORDS = 8  # the program's name is most of so short an error, and a note may well name it for other reasons
_NAMED = 0.7  # of a line's words, by rarity. In real output, lines that matched a note by chance had up to 0.67


@dataclass(frozen=True)
class Question:
    text: str
    bars: Bars
    in_pieces: bool = True
    min_coverage: float = 0
    is_turn: bool = False


def for_prompt(occasion: Occasion, typed: str, pasted: str) -> Chosen:
    """The typed words decide. Only if they find nothing sure, and lean on something else, is that read with them."""
    typed, bars = _encodable(typed), gate.bars(occasion.settings.min_confidence, len(typed))
    with occasion.view.index.read() as snapshot:
        within = occasion.reach(snapshot, but_loaded=True)
        if not (within.own | within.others).any():
            return Chosen()
        named = [
            Choice(item_about(snapshot, entry, cue.lower().split()), 1, True, cue=cue)
            for entry in occasion.cued(snapshot, within)
            if (cue := entry.cues.named_by(typed))
        ]
        if gist_of(typed).words:
            typed = mended(snapshot, occasion.view.model.embedder, typed, within.own)
    gist, chosen = gist_of(typed), Chosen()
    if gist.says_something:
        coverage = _MOST if gist.words <= _FEW_WORDS else 0
        chosen = _ask(occasion, Question(typed, bars, min_coverage=coverage))
    beside = Chosen()
    if not any(choice.is_sure for choice in chosen.choices):
        if pasted and (gist.refers or gist.leans):
            beside = _ask(occasion, Question(f"{typed}\n{_encodable(pasted)}", bars))
        elif gist.leans and (last := occasion.turn()).answer:
            bars = gate.bars(occasion.settings.min_confidence, is_turn=True)
            beside = _ask(occasion, Question(with_turn(last, typed), bars, in_pieces=False, is_turn=True))
    ranked = sorted((*chosen.choices, *beside.choices), key=lambda choice: (not choice.is_sure, -choice.confidence))
    order = {choice.entry.id: at for at, choice in reversed(list(enumerate(ranked)))}
    named.sort(key=lambda choice: order.get(choice.entry.id, len(order)))
    choices = distinct((*named, *ranked))[:MAX_MEMORIES]
    elsewhere = None if any(each.is_sure for each in choices) else chosen.elsewhere or beside.elsewhere
    return Chosen(choices, elsewhere)


def for_error(occasion: Occasion, error: str, details: str) -> Chosen:
    """Nobody put a question, so it takes stronger evidence, and there are no pointers.

    A line of the details that a note names comes first, since the error itself may only say that a build failed.
    """
    bars, error, details = gate.stricter(occasion.settings.min_confidence), _encodable(error), _encodable(details)
    lines = _named_lines(occasion, details)
    asked = [Question(line, bars, in_pieces=False, min_coverage=_NAMED) for line in lines]
    if words := gist_of(error).words:
        asked.append(Question(error, bars, min_coverage=_NAMED if words <= _BARE_ERROR_WORDS else 0))
    answers = [_ask(occasion, question) for question in asked]
    says_more = gist_of(details).words and details.rpartition("\n")[2] not in error
    if says_more and not any(answer.choices for answer in answers):
        answers.append(_ask(occasion, Question(f"{error}\n{details}", bars)))
    choices = distinct(choice for answer in answers for choice in answer.choices)[:MAX_MEMORIES]
    elsewhere = next((answer.elsewhere for answer in answers if answer.elsewhere), None)
    return Chosen(choices, None if choices else elsewhere)


def _named_lines(occasion: Occasion, text: str) -> list[str]:
    """The lines that have nearly all their words in one note. Those with the rarest words come first."""
    rarities = {}
    with occasion.view.index.read() as snapshot:
        own = occasion.reach(snapshot, but_loaded=True).own
        for line in pieces(text) if own.any() else ():
            keywords = Keywords(snapshot, query_terms(line))
            if keywords.measure(()).shares["coverage"][own].max() >= _NAMED:
                rarities[line] = keywords.total
    return sorted(rarities, key=lambda line: -rarities[line])[:_MAX_PIECES_ASKED]


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def with_turn(turn: LastTurn, typed: str) -> str:
    """A long answer keeps more of its end, which is where it proposes something."""
    requests = " ".join(request[:_REQUEST_CHARACTERS] for request in reversed(turn.requests))[-_REQUEST_CHARACTERS:]
    answer, third = turn.answer, _ANSWER_CHARACTERS // 3
    if len(answer) > _ANSWER_CHARACTERS:
        answer = f"{answer[:third]} {answer[-2 * third :]}"
    return _encodable(f"{requests} {answer} {typed}")


def _ask(occasion: Occasion, question: Question) -> Chosen:
    view, settings, texts = occasion.view, occasion.settings, [question.text]
    if question.in_pieces and len(question.text) > WHOLE_CHARACTERS:
        with view.index.read() as snapshot:
            texts = questions(snapshot, question.text, snapshot.catalog.alive)
    occasion.asked.append(question.text)
    queries = list(map(occasion.query, texts))
    with view.index.read() as snapshot:
        within, strict = occasion.reach(snapshot, but_loaded=True), gate.stricter(settings.min_confidence)
        matches = _passing(occasion, snapshot, queries, within.own, question)
        elsewhere = partial(_passing, occasion, snapshot, queries, within.others, replace(question, bars=strict))
        if settings.scope == "all":
            matches += [match for match in elsewhere() if travels(match.entry)]
            matches.sort(key=lambda match: -match.score)
        choices = _choices(snapshot, matches, occasion, question.bars)
        if settings.scope == "all" or not question.in_pieces or any(choice.is_sure for choice in choices):
            return Chosen(choices)
        return Chosen(choices, next((match.entry for match in elsewhere()), None))


def _passing(
    occasion: Occasion, snapshot: Snapshot, queries: Sequence[Query], scope: Mask, question: Question
) -> list[Match]:
    """The surest first."""
    bars, folded, matches = question.bars, snapshot.folds.view(scope), list[Match]()
    for number, query in enumerate(queries if folded.mask.any() else ()):
        standing = without_superseded(snapshot, query, folded)
        bar = 0 if occasion.explains else bars.pointer
        trust = query.embedding.trust if query.embedding else 1
        wording = gate.Wording(len(question.text), number > 0, question.is_turn, trust)
        score = partial(gate.score, in_scope=int(standing.mask.sum()), bar=bar, wording=wording)
        matches += recall(snapshot, occasion.view.standings, query, Policy(standing, score, MAX_MEMORIES))
        beaten = slice(len(folded.hidden), None)
        for slots in zip(standing.hidden[beaten], standing.shown[beaten], strict=True):
            occasion.rejections.append(_superseded(*(snapshot.catalog.by_slot[slot] for slot in slots)))
    surest = {match.entry.slot: match for match in sorted(matches, key=lambda match: match.score)}
    passing, by_chance = [], any(is_two_letters(term.key) for query in queries for term in query.terms)
    for match in sorted(surest.values(), key=lambda match: -match.score):
        if match.score < bars.pointer:
            what = "a pointer" if bars.pointer < bars.quote else "this"
            occasion.rejections.append(too_unsure(match.entry, round(match.score, 3), bars.pointer, what))
        elif match.score < bars.listed and _is_listed(occasion, snapshot, match.entry):
            what = "a pointer to a note that the agent's index lists"
            occasion.rejections.append(too_unsure(match.entry, round(match.score, 3), bars.listed, what))
        elif match.signals["coverage"] < question.min_coverage:
            reason = "the words are few, and the memory has too few of them"
            occasion.rejections.append(Rejection(match.entry, "vague", reason))
        elif by_chance and match.score < bars.quote and match.signals["coverage"] < _NAMED:
            occasion.rejections.append(Rejection(match.entry, "vague", "any two texts in this script share as much"))
        else:
            passing.append(match)
    return passing


def _is_listed(occasion: Occasion, snapshot: Snapshot, note: Entry) -> bool:
    """Whether the part of the index file that the conversation has links to it."""
    if not (loaded := occasion.loaded):
        return False
    indexes = (each for each in snapshot.catalog.entries(snapshot.catalog.is_index) if each.path == loaded.path)
    links = (link for text in map(snapshot.text, indexes) for link in links_in(text[: loaded.head(text)]))
    return any(os.path.normpath(os.path.join(loaded.path, "..", link.target)) == note.path for link in links)


def _superseded(entry: Entry, winner: Entry) -> Rejection:
    title = in_quotes(clipped(winner.title, 60))
    if winner.modified > entry.modified:
        return Rejection(entry, "superseded", f"the newer {title} says otherwise")
    return Rejection(entry, "superseded", f"{title} says otherwise, and has more of the words")


def questions(snapshot: Snapshot, text: str, scope: Mask) -> list[str]:
    """The prompt; and of a long one, also the few parts whose words the memories know best."""
    if len(text) <= WHOLE_CHARACTERS:
        return [text]

    def promise(part: str) -> float:
        keywords = Keywords(snapshot, query_terms(part))
        return float(keywords.bm25[scope].max(initial=0) / keywords.total**0.5)

    half = _MAX_WHOLE_CHARACTERS // 2
    whole = text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"
    return [whole, *sorted(pieces(text), key=promise, reverse=True)[:_MAX_PIECES_ASKED]]


def _choices(snapshot: Snapshot, matches: list[Match], occasion: Occasion, bars: Bars) -> list[Choice]:
    choices = []
    for match in matches[: 3 * MAX_MEMORIES]:
        whole = item_at(snapshot, match.entry, match.text, max(match.ordinal - 1, 0), needles(match.query.terms))
        if not (item := beyond(whole, occasion.loaded)):
            occasion.rejections.append(already_loaded(match.entry))
        elif not _only_lists(item, matches):
            why = {name: round(value, 3) for name, value in match.signals.items() if value}
            choices.append(Choice(item, round(match.score, 3), match.score >= bars.quote, why, needed=bars.quote))
    return distinct(choices)[:MAX_MEMORIES]


def _only_lists(item: Item, matches: list[Match]) -> bool:
    """A passage of an index file adds nothing beside the note that it points to."""
    if not (item.entry.is_index and item.spans):
        return False
    span = item.spans[item.best]
    listed = {os.path.basename(link.target) for link in links_in(item.text[span.start : span.end])}
    notes = (match.entry for match in matches if match.entry.home == item.entry.home and not match.entry.is_index)
    return any(os.path.basename(note.path or "") in listed for note in notes)
