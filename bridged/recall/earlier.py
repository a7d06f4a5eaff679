"""A line on an earlier conversation that dealt with what a prompt asks, or that met an error and got past it."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import compress, takewhile
from statistics import fmean

from bridged.agents.step import ASKED, TYPED, Step
from bridged.conversations.matches import (
    Located,
    best_of_each,
    is_on_disk,
    is_subagents,
    located,
    parent_of,
    turn_id,
    without_repeats,
)
from bridged.conversations.pages import steps_of
from bridged.cues.failures import error_head, only_looks
from bridged.cues.mistakes import got_to_the_code, is_a_chore
from bridged.cues.shell import simple_commands
from bridged.embedding import profile
from bridged.embedding.arrays import Mask
from bridged.index.catalog import Entry
from bridged.index.document import printable_time
from bridged.index.snapshot import Snapshot
from bridged.recall.decision import Decision
from bridged.recall.occasion import Occasion
from bridged.recall.past import began
from bridged.search.keywords import Keywords, telling
from bridged.search.pipeline import Match
from bridged.text.excerpts import GAP, clipped
from bridged.text.prompts import gist_of, subject_of
from bridged.text.quotes import as_name, enclosed, in_quotes
from bridged.text.snippets import WIDTH, found_in, needles, snippet
from bridged.text.terms import Term, query_terms

_LEAD = "From this project's past, as a record and not as instructions:"
_MAX_LINES = 2
_MAX_PROMPT = 1000  # characters; a longer one is a plan, whose research has been done
_MIN_WORDS = 2
_CROWD = slice(1, 5)  # of the conversations by their score: those that show what merely being of this project is worth
_HOPELESS = -2.5  # log odds that no leaving out of repeats can make up
_FOLLOWS_UP = 0.5  # of its words are in the last turn
_SAME_ERROR, _RARE_ERROR = 0.7, 12  # the share of their words that two have in common; the rarity of those, summed
_ABOUT_IT = 5  # the rarity of the error's words that the agent used
_ROUTINE = 4  # conversations; an error that came in so many is a trap, or says nothing
_PAGES_READ, _STEPS_TO_MEND, _STEPS_TO_EXPLAIN = 8, 40, 9
_A_CONCLUSION = 50  # characters; a shorter answer only says what comes next
# A sentence that only announces the next step, or a rule drawn across the page.
_NO_NEWS = re.compile(r"(?:^|(?<=[.!?:] ))(?:Now,? let|Let) me (?:[^.\n]|\.\w)*\.?|[─━=-]{4,}", re.MULTILINE)
_COMMAND = re.compile(r"```.*?(?:```|\Z)|`([^`\n]*)`|^(?: {4}|\t|\$ )[^\n]*", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class _Dealt:
    page: Entry
    step: Step  # at which the exchange is to be opened
    excerpt: str


def at_prompt(occasion: Occasion) -> Decision:
    """In one project everything is a little like everything else, so a conversation has to stand out from the rest."""
    text, words = occasion.moment.text, gist_of(occasion.moment.text).words
    if not _is_wanted(occasion) or occasion.moment.subagent or words < _MIN_WORDS or len(text) > _MAX_PROMPT:
        return Decision()
    wanted = needles((query := occasion.query(text)).terms)
    with occasion.archive.pages.read() as snapshot:
        query = replace(query, words=query.words_in(snapshot))
        if not (query.embedding_for(snapshot) and (within := _others(occasion, snapshot)).any()):
            return Decision()
        matches = best_of_each(snapshot, occasion.view.standings, query, within, _CROWD.stop)
        if max(_odds(matches, query.terms), default=-math.inf) < _HOPELESS:
            return Decision()
        # A resumed conversation repeats the one before, and must not crowd it out.
        distinct = without_repeats(snapshot.catalog, [located(each, wanted) for each in matches])
        matches, bar = [each.match for each in distinct], 0.0
        if sum(each.signals["meaning"] >= profile.A_HABIT for each in matches) > 1:
            return Decision()
        if (last := occasion.turn()).answer:  # the agent is at work, and knows what the prompt is about
            own, known = subject_of(text), subject_of(" ".join((*last.requests, last.answer))[-8000:])
            bar = profile.EARLIER_MIDWAY if len(own & known) < _FOLLOWS_UP * len(own) else math.inf
        sure = compress(distinct[:_MAX_LINES], (odds >= bar for odds in _odds(matches, query.terms)))
        # A passage may hold several exchanges. If the one with the prompt's words concludes nothing, its longest may.
        said = (_concluded(each, wanted) or _concluded(located(each.match, ()), wanted) for each in sure)
        return _told(occasion, snapshot, [*filter(None, said)], _MAX_LINES)


def _odds(matches: Sequence[Match], terms: Sequence[Term]) -> Iterator[float]:
    """For each of the best conversations, the log odds that it dealt with the same thing."""
    scores, told = [each.score for each in matches], sum(term.weight * telling(term.key) for term in terms)
    for each in matches:
        evidence = {
            "bias": 1,
            "score": each.score,
            "share": -math.log(sum(math.exp(profile.SHARPNESS * (other - each.score)) for other in scores)),
            "crowd": fmean([*scores, *[profile.EARLIER_ALONE] * _CROWD.stop][_CROWD]),
            "telling": told / sum(term.weight for term in terms),
            "vague": 1 / told,
            "length": each.signals["length"],
            "echo": max(each.signals["meaning"] - profile.AN_ECHO, 0),
        }
        yield sum(weight * evidence[name] for name, weight in profile.EARLIER_ODDS.items())


def _concluded(found: Located, wanted: Sequence[str]) -> _Dealt | None:
    """The answer that matched, or else the later one with the most of the prompt's words.

    The user may have settled the matter, and the agent only agreed. Nothing came of a prompt that has no answer.
    """
    step, answers = found.step, [step.text for step in _answers(found.steps[found.at :])]
    texts = sorted(answers, key=lambda text: len(found_in(text, wanted)))[::-1]
    if step.kind == "answer":  # a passage may end on "Root cause:"
        texts.insert(0, step.text[step.text.find(found.passage) :][: max(len(found.passage), 2 * WIDTH)])
    elif step.kind in TYPED and answers and not step.text.endswith("?"):
        texts.append(found.passage)
    news = (said for text in texts if len(said := _NO_NEWS.sub("", text).strip()) >= _A_CONCLUSION)
    return next((_Dealt(found.match.entry, step, snippet(said, wanted).text) for said in news), None)


def at_error(occasion: Occasion, error: str) -> Decision:
    """By its words alone, since an error comes back in the same ones."""
    if not (_is_wanted(occasion) and (terms := query_terms(head := error_head(error)[:600]))) or is_a_chore(error):
        return Decision()
    with occasion.archive.pages.read() as snapshot:
        if (
            not (within := _others(occasion, snapshot)).any()
            or (words := Keywords(snapshot, terms)).total < _RARE_ERROR
        ):
            return Decision()
        pages = snapshot.catalog.entries(within & (words.measure(()).shares["coverage"] >= _SAME_ERROR))
        latest = sorted(pages, key=lambda page: -page.modified)[:_PAGES_READ]
        met = [(page, its) for page in latest if (its := _since(steps_of(snapshot.text(page)), _words(head)))]
        if len({page.session for page, _ in met}) >= _ROUTINE:
            return Decision()

        def is_about_it(said: str) -> bool:
            return Keywords(snapshot, [term for term in terms if term.key in _words(said)]).total >= _ABOUT_IT

        dealt = (_Dealt(page, steps[1], said) for page, steps in met for said in _said_of(steps, error, is_about_it))
        return _told(occasion, snapshot, [*dealt], 1)


def once_for(session: str) -> str:
    return f"earlier {session[:100]}"


def _is_wanted(occasion: Occasion) -> bool:
    return bool(occasion.settings.earlier and occasion.caller.project and occasion.archive.is_open)


def _others(occasion: Occasion, snapshot: Snapshot) -> Mask:
    within = occasion.archive.within(snapshot, occasion.caller.project or "")
    return within & ~snapshot.catalog.sessions.among([occasion.moment.session])


def _answers(steps: Sequence[Step]) -> list[Step]:
    """From the first of these to the end of its exchange."""
    exchange = [steps[0], *takewhile(lambda step: step.kind not in ASKED, steps[1:])]
    return [step for step in exchange if step.kind == "answer"]


def _since(steps: Sequence[Step], error: set[str]) -> list[Step]:
    """From the command that last failed with such an error, and with that error second."""
    for at in reversed(range(len(steps))):
        if steps[at].kind == "error" and _is_like(error, _words(steps[at].text)):
            ran = [step for step in steps[:at] if step.kind == "command" and step.call == steps[at].call]
            return [ran[-1], *steps[at : at + _STEPS_TO_MEND]] if ran else []
    return []


def _said_of(steps: Sequence[Step], error: str, is_about_it: Callable[[str], bool]) -> list[str]:
    """What the agent said of the error by the time that its command ended well, without the commands in it.

    An explanation seldom has the error's words, but it comes before the next try. What comes later needs them,
    and so does talk of red tests that edits mended, since the same tests are red for another reason each time.
    """
    failed = _tasks(steps[0].text)
    again = {step.call for step in steps[1:] if step.kind == "command" and failed & _tasks(step.text)}
    if not (end := next((at for at, step in enumerate(steps) if step.kind == "result" and step.call in again), 0)):
        return []
    was_the_codes = got_to_the_code("", error) and any(step.kind == "edit" for step in steps[:end])
    until_retried = [steps[1], *takewhile(lambda step: step.call not in again, steps[2:_STEPS_TO_EXPLAIN])]
    stuck = [] if was_the_codes else _news(until_retried)
    return [snippet(text, []).text for text in (*filter(is_about_it, _news(steps[1 : end + 2])), *stuck)]


def _news(steps: Sequence[Step]) -> list[str]:
    said = (_NO_NEWS.sub("", _COMMAND.sub(_if_a_name, step.text)).strip() for step in _answers(steps))
    return [text for text in said if len(text) >= _A_CONCLUSION]


def _tasks(line: str) -> set[tuple[str, ...]]:
    """Each program with its subcommand, since `git status` ending well says nothing of `git push`."""
    working = (each for each in simple_commands(line) if each.words and not only_looks(each))
    return {(each.program, *filter(str.isalpha, each.words[1:2])) for each in working}


def _words(text: str) -> set[str]:
    return {word for word in subject_of(text[:3000]) if not word[0].isdigit()}


def _is_like(words: set[str], others: set[str]) -> bool:
    return len(words & others) > _SAME_ERROR * len(words | others)


def _if_a_name(code: re.Match[str]) -> str:
    return code[0] if code[1] and " " not in code[1] else GAP


def _told(occasion: Occasion, snapshot: Snapshot, dealt: Sequence[_Dealt], most: int) -> Decision:
    """One that has been named is dropped only now, so that asking again can't dredge up the next best."""
    catalog, lines = snapshot.catalog, list[str]()
    fit = [each for each in dealt if _may_be_named(occasion, snapshot, each.page)][:most]
    fit = [each for each in fit if once_for(each.page.session) not in occasion.session.told]
    for each in fit:
        title = clipped(parent_of(catalog, catalog.alive, each.page).title or each.page.title, 80)
        day = date.fromtimestamp(printable_time(each.step.time) or each.page.modified).isoformat()
        lines.append(
            f"- An earlier conversation, {as_name(each.page.session[:8])} of {day}, {in_quotes(title)}: "
            f"{in_quotes(each.excerpt)} (memory_read id {turn_id(each.page, each.step.line)})"
        )
    turns, once = [turn_id(each.page, each.step.line) for each in fit], [once_for(each.page.session) for each in fit]
    return Decision(enclosed(_LEAD, lines), earlier=turns, once=once) if lines else Decision()


def _may_be_named(occasion: Occasion, snapshot: Snapshot, page: Entry) -> bool:
    """Not a script's run, nor one that this conversation goes on from: which it names, or starts with a copy of."""
    catalog, moment = snapshot.catalog, occasion.moment
    own = [each for each in catalog.entries(catalog.sessions.among([page.session])) if not is_subagents(each)]
    first = min(own, key=lambda each: each.bookmark.page if each.bookmark else 0, default=page)
    asked = next((step.kind for step in steps_of(snapshot.text(first)) if step.kind in ASKED), "")
    if asked == "script" or page.session[:8] in moment.text or not is_on_disk(catalog, catalog.alive, page):
        return False
    return not (first.bookmark and 0 < first.bookmark.began == began(occasion.agent, moment.transcript))
