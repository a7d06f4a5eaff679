"""A page of a conversation: a run of its steps, masked, as one document.

A transcript is cut into pages so that a growing one is indexed only at its end, and no size of one costs more memory.
A page's text is one line of JSON that lists the steps, then their prose, then what is found only by keyword,
and last what no search finds.
Each sentence that the user typed also has a vector of its own, which tells when they say it again.
"""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import msgspec
from msgspec.structs import replace

from bridged.agents.step import ASKED, READS, TYPED, Row, Step
from bridged.cues.failures import error_head, hidden_error
from bridged.cues.mistakes import mistakes_in
from bridged.index.catalog import Entry
from bridged.index.document import Bookmark, Chunk, Content, Document, Stumble
from bridged.secrets import Secrets, redact
from bridged.text.chunks import Span, cut
from bridged.text.excerpts import GAP, clipped
from bridged.text.pull_requests import address_in
from bridged.text.sentences import sentence_key, sentences_of
from bridged.text.wording import Wording
from bridged.text.words import without_colours

PROSE = (*TYPED, "script", "task", "title", "answer")
UNSEARCHED = (*READS, "unmade")  # these are kept so that a recall can lead to its call, and fill no page
_FULL, _OVERFULL = 6_000, 24_000  # characters: a page ends before the next prompt; or between two calls
_STEP_CHARACTERS = 40  # what a step counts for beside its text
_MAX_PROSE = 4 << 20  # of one step, or one paste; of a longer one, both ends are kept
TITLE_CHARACTERS = 80
_MAX_CHARACTERS = {"command": 1000, "error": 600, "pull": 300, "title": TITLE_CHARACTERS}
_MAX_CHARACTERS |= dict.fromkeys(("edit", *READS), 500)
_MASKED_BEYOND = 8000  # characters past a cut, so that a secret which straddles it is still known for one
_KEYWORD_CHUNK = 600
_MAX_EMBEDDED = 400  # chunks of one page, from both of its ends
_MAX_MISTAKES = 40  # of one page
_JOINT = "\n\n"
_LISTED = msgspec.json.Decoder(list[tuple[Step, int, int]])


@dataclass(frozen=True)
class Placed:
    """A step, and where its text starts in the page's."""

    step: Step
    start: int


def placed_in(text: str, *, unsearched: bool = False) -> list[Placed]:
    """In the order in which they happened."""
    body = text.index("\n") + 1
    listed = (each for each in _LISTED.decode(text[:body]) if unsearched or each[0].kind not in UNSEARCHED)
    return [Placed(replace(step, text=text[body + at : body + at + size]), body + at) for step, at, size in listed]


def steps_of(text: str, *, unsearched: bool = False) -> list[Step]:
    return [each.step for each in placed_in(text, unsearched=unsearched)]


class Page(Document):
    @property
    def wording(self) -> Wording:
        return Wording(b"", b"")

    def graph_terms(self) -> list[str]:
        return []

    def chunks(self) -> list[Chunk]:
        text, body = self.content.text, self.content.body_start
        placed = sorted(
            (each for each in placed_in(text, unsearched=True) if each.step.text), key=lambda each: each.start
        )
        branches = " ".join(dict.fromkeys(each.step.branch for each in placed))
        chunks = [Chunk(Span(0, body, 1), branches, "")]
        others = [each for each in placed if each.step.kind not in PROSE]
        spans = cut(text[: others[0].start] if others else text, body)
        for number, span in enumerate(spans):
            passage = text[span.start : span.end]
            is_embedded = min(number, len(spans) - number) <= _MAX_EMBEDDED // 2
            chunks.append(Chunk(span, passage, " ".join(passage.split()) * is_embedded))
        start = others[0].start if others else 0
        ends = [end for each in others if each.step.kind not in UNSEARCHED for end in _part_ends(each)]
        for end in ends:
            if end - start >= _KEYWORD_CHUNK or end == ends[-1]:
                chunks.append(Chunk(Span(start, end, 1), text[start:end], ""))
                start = end
        for start, sentence in _typed_in(placed_in(text)):
            chunks.append(Chunk(Span(start, start + len(sentence), 1), "", sentence))
        return chunks


def _typed_in(placed: Sequence[Placed]) -> list[tuple[int, str]]:
    typed = (each for each in placed if each.step.kind in TYPED and not each.step.is_subagent)
    return [(each.start + each.step.text.find(one), one) for each in typed for one in sentences_of(each.step.text)]


def sentence_keys(text: str) -> tuple[int, ...]:
    return tuple(sentence_key(sentence) for _, sentence in _typed_in(placed_in(text)))


def folder_of(command: Step, launched_in: str) -> str:
    """Where it ran, from where its conversation was launched."""
    return posixpath.relpath(command.cwd, launched_in) if command.cwd[:1] == launched_in[:1] == "/" else "."


def _part_ends(placed: Placed) -> list[int]:
    """Only a paste can be too long for one chunk."""
    text = placed.step.text
    ends = [span.end for span in cut(text)] if placed.step.kind == "paste" else [len(text)]
    return [placed.start + end for end in ends]


class Draft:
    """A page that is being filled, row by row. However often it is put away and taken up, it comes out the same."""

    def __init__(self, steps: list[Step], secrets: Secrets, mark: Bookmark) -> None:
        self.steps = steps
        self.stumbles = list(mark.mistakes)
        self._launched_in = mark.cwd
        self._secrets = secrets
        self._size = sum(map(_size, steps))

    def ends_before(self, row: Row) -> bool:
        kinds = {step.kind for step in row.steps}
        if self._size < _FULL or not kinds or not kinds.isdisjoint(("result", "error", "refusal")):
            return False
        if not kinds.isdisjoint(("prompt", "script", "slash")):
            return True
        is_between_calls = self.steps[-1].kind not in ("command", "edit")
        return self._size >= _OVERFULL * (1 if is_between_calls else 2)

    def add(self, step: Step) -> None:
        if step.kind in ("result", "error", "refusal"):
            self._settle(step)
        elif step.kind == "local":
            self._drop(next((old for old in self.steps[-1:] if old.kind in ASKED and old.text.startswith("/")), None))
        elif step.kind == "pull":
            if (step := self._masked(step)).text not in (old.text for old in self.steps if old.kind == "pull"):
                self._append(step)
        elif (step.call or step.kind != "read") and ((step := self._masked(step)).text or step.kind == "compaction"):
            if step.kind in (*TYPED, "script", "unqueued"):
                self._drop(next((old for old in self.steps if old.kind == "queued" and old.text == step.text), None))
            if step.kind != "unqueued":
                self._append(step)

    def entitle(self, step: Step, title: str) -> str:
        """Returns the title, masked. The client writes it again and again, so only a new one is kept."""
        step = self._masked(replace(step, kind="title", text=" ".join(step.text.split())))
        if step.text and step.text != title:
            self._append(step)
        return step.text or title

    def unqueue(self, row: Row) -> None:
        """For the row that opens the next page."""
        coming = {self._masked(step).text for step in row.steps if step.kind in ("prompt", "script", "unqueued")}
        for old in [old for old in self.steps if old.kind == "queued" and old.text in coming]:
            self._drop(old)

    def content(self) -> Content:
        kinds = [step.kind for step in self.steps]
        order = sorted(range(len(kinds)), key=lambda at: (kinds[at] not in PROSE, kinds[at] in UNSEARCHED))
        texts = [self.steps[at].text for at in order]
        starts = dict(zip(order, accumulate((len(text + _JOINT) for text in texts), initial=0), strict=False))
        listed = [(replace(step, text=""), starts[at], len(step.text)) for at, step in enumerate(self.steps)]
        head = msgspec.json.encode(listed).decode() + "\n"
        return Content(head + _JOINT.join(texts), len(head))

    def _settle(self, outcome: Step) -> None:
        """Of a call's output, only the head of an error is kept. An edit that failed changed nothing."""
        call = next((old for old in reversed(self.steps) if old.call == outcome.call and old.kind != "answer"), None)
        if call and call.kind == "edit" and outcome.kind != "result":
            self.steps[self.steps.index(call)] = replace(call, kind="unmade")
            self._size -= _size(call)
            outcome = replace(outcome, text=outcome.text.partition("\n")[0])  # the rest quotes the file
        is_command = call and call.kind == "command"
        if call and is_command and call.call and outcome.kind != "refusal":  # with no id, it is the user's own
            self._note_mistakes(call, outcome)
        if outcome.kind == "result" and call and is_command and hidden_error(call.text, outcome.text):
            outcome = replace(outcome, kind="error")
        if outcome.kind == "error":
            self._append(self._masked(replace(outcome, text=error_head(self._secrets.redact(searched_text(outcome))))))
        elif is_command:
            self._append(self._masked(replace(outcome, text="")))
            if address := address_in(outcome.text):
                self.add(replace(outcome, kind="pull", text=address, call=""))

    def _note_mistakes(self, command: Step, outcome: Step) -> None:
        """Most output has none, and so is not worth masking."""
        folder, has_failed = folder_of(command, self._launched_in), outcome.kind == "error"
        if len(self.stumbles) < _MAX_MISTAKES and mistakes_in(
            command.text, outcome.text, folder, has_failed=has_failed
        ):
            found = mistakes_in(
                command.text, self._secrets.redact(searched_text(outcome)), folder, has_failed=has_failed
            )
            self.stumbles += [Stumble(each, command.call, outcome.time, command.line) for each in found]

    def _masked(self, step: Step) -> Step:
        text = self._secrets.redact(searched_text(step)).strip()
        return replace(
            step,
            text=clipped(text, most) if (most := _MAX_CHARACTERS.get(step.kind)) else text,
            call=step.call[:100],
            cwd=masked_name(step.cwd) if step.kind == "command" else "",
            branch=self._secrets.redact(masked_name(step.branch)),
        )

    def _append(self, step: Step) -> None:
        self.steps.append(step)
        self._size += _size(step)

    def _drop(self, step: Step | None) -> None:
        if step:
            self.steps.remove(step)
            self._size -= _size(step)


def _size(step: Step) -> int:
    return 0 if step.kind in UNSEARCHED else len(step.text) + _STEP_CHARACTERS


def searched_text(step: Step) -> str:
    """As much of a step as is searched for secrets, which is more than a page keeps."""
    if step.kind in ("result", "error"):
        return _cleaned(_ends(step.text, 4 * _MASKED_BEYOND))
    most = _MAX_CHARACTERS.get(step.kind)
    return _cleaned(step.text[: most + _MASKED_BEYOND] if most else _ends(step.text, _MAX_PROSE))


@lru_cache(maxsize=64)
def masked_name(name: str) -> str:
    return redact(_cleaned(name[:1000]))[0].strip()


def _cleaned(text: str) -> str:
    return without_colours(text).replace("\r\n", "\n").replace("\0", " ")


def _ends(text: str, most: int) -> str:
    """Cut between words, so that no half of a secret is left."""
    if len(text) <= most:
        return text
    start, end = text[: most // 2].rsplit(None, 1)[:-1], text[-most // 2 :].split(None, 1)[1:]
    return f"\n{GAP}\n".join((*start, *end))


def file_id(page_id: str) -> str:
    return page_id.partition(".")[0]


def page_number(entry: Entry) -> int:
    return entry.bookmark.page if entry.bookmark else 0


def masked_folder(cwd: str) -> str:
    return masked_name(os.path.normpath(cwd.replace("\0", "")[:1000])) if os.path.isabs(cwd) else ""
