"""Checks that the viewer and the snippets show what each note in a folder says, and prints what they do not.

It shares no code with the renderer, and uses no markdown parser. Each word of a note, as white space divides them, must
be in the page's text, in order, and the page may add none. A word may lack only what `_as_read` and `_spellings` allow.
"""

import argparse
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from html.parser import HTMLParser
from pathlib import Path

from markdown_it import MarkdownIt

from bridged.index.document import Document, parse_note
from bridged.text.chunks import cut
from bridged.text.snippets import snippet
from bridged.ui.markup import to_html

_INLINE = ("a", "span", "code", "em", "strong", "s")
_MARKS = {"em": "\1", "strong": "\2", "s": "\3", "code": "\4"}
_WRITTEN = {"\1": "[*_]", "\2": r"(?:\*\*|__)", "\3": "~~", "\4": "`+"}
_LEADER = re.compile(r"(?:\s*(?:>>?(?=\s|$)|[-*](?=\s|$)|#{1,6}(?=\s+\S)))*")
_RULE = re.compile(r"\s*(?:[-*_=]{3,}|([-*]) \1 \1|(?=.*\|)(?=.*-)[-|: ]+)\s*")
_FENCE = re.compile(r"[\s>]*(?:[-*] |\d+\. )?(`{3,}(?!.*`)|~{3,})(.*)")
_WEB_LINK = re.compile(r"(?<![\w!\]])\[((?:[^\[\]]|\[[^\[\]]*\])+)\]\((?:https?://|mailto:)(?:[^\s()]|\([^\s()]*\))+\)")
# Emphasis that took part of a name, a path or a glob.
_SWALLOWED = re.compile(r"[A-Za-z0-9][\1\2\3]+[A-Za-z0-9]|[\\][\1\2\3]|[\w.]/[\1\2]|[-_]\x01(?!\w)")


class _Page(HTMLParser):
    """The text of a page, with a control character wherever emphasis or code starts or ends."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._number, self._in_pre = 0, False
        self.feed(html)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        self._in_pre |= tag == "pre"
        given = dict(attrs)
        if tag == "li" and given.get("value"):
            self.pieces.append(f"{given['value']}. ")

    def handle_endtag(self, tag: str) -> None:
        self._in_pre &= tag != "pre"
        self.pieces.append(" " if tag not in _INLINE else "" if self._in_pre else _MARKS.get(tag, ""))

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)


def _as_read(text: str) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it may be missing: a bullet, a rule, a fence, or a pipe between cells."""
    fence, in_table, lines = "", False, text.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        found = _FENCE.fullmatch(line)
        if found and (not fence or (found[1].startswith(fence) and not found[2].strip())):
            fence = "" if fence else found[1]
            yield from ((word, not word[0].isdigit()) for word in line[: found.end(1)].split())
            yield from ((word, False) for word in found[2].split())
        elif fence:
            yield from ((word, word == ">" and not at) for at, word in enumerate(line.split()))
        elif _RULE.fullmatch(line.lstrip("> ")):
            yield from ((word, True) for word in line.split())
        else:
            in_table = "|" in line and (
                in_table or ("|" in following and bool(_RULE.fullmatch(following.lstrip("> "))))
            )
            leader = _LEADER.match(line)
            assert leader
            yield from ((word, True) for word in leader[0].split())
            for at, piece in enumerate(re.split(r"(`[^`]*`)", rest := _WEB_LINK.sub(r"\1", line[leader.end() :]))):
                if in_table and at % 2 == 0:
                    rest = rest.replace(piece, re.sub(r"(?<!\\)\|", " \0 ", piece), 1) if "|" in piece else rest
            yield from (("|", True) if word == "\0" else (word, False) for word in rest.split())


def _spellings(shown: str) -> str:
    """A word of the page, as a pattern of how a note may have written it."""
    return "".join(_WRITTEN.get(character) or re.escape(character) for character in shown)


def _bare(word: str) -> str:
    return re.sub(r"[*_~`\1-\4]", "", word)


def lost_in_page(text: str, html: str) -> list[tuple[str, str]]:
    """Pairs of what the note says and what the page shows instead."""
    said, shown = list(_as_read(text)), [word for word in "".join(_Page(html).pieces).split() if word.strip("\4")]
    said = [(word, optional or not word.strip("`")) for word, optional in said]
    lost = []
    matcher = SequenceMatcher(None, [_bare(word) for word, _ in said], list(map(_bare, shown)), autojunk=False)
    for change, start, end, left, right in matcher.get_opcodes():
        if change == "equal":
            for (word, _), seen in zip(said[start:end], shown[left:right], strict=True):
                if word != seen and (_SWALLOWED.search(seen) or not re.fullmatch(f"(?:{_spellings(seen)})", word)):
                    lost += [] if word.strip("`") == seen.strip("\4") and "\4" in seen else [(word, seen)]
        else:
            needed = [word for word, optional in said[start:end] if not optional]
            extra = [word for word in shown[left:right] if (word, True) not in said[start:end]]
            if needed or extra:
                lost.append((" ".join(needed), " ".join(extra)))
    return lost


def lost_in_snippets(passage: str) -> list[tuple[str, str]]:
    """With no query, and with its first, middle and last long word: each must be highlighted where it is."""
    words, flat, lost = re.findall(r"(?<!\S)[a-z]{4,20}(?!\S)", passage), " ".join(passage.split()), []
    for wanted in ([], *([word] for word in words[:1] + words[len(words) // 2 :][:1] + words[-1:])):
        shown = snippet(passage, wanted)
        marked = [shown.text[start:end].lower() for start, end in shown.highlights]
        right = all(each.startswith(wanted[0]) for each in marked) and bool(marked) == bool(wanted)
        if not right or shown.text.removeprefix("…").removesuffix("…") not in flat:
            lost.append((" ".join(wanted), shown.text))
    return lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path)
    parser.add_argument("--commonmark", action="store_true", help="check plain CommonMark instead, which must fail")
    args = parser.parse_args()
    render: Callable[[str], str] = to_html
    if args.commonmark:
        render = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).render
    files = sorted(args.notes.rglob("*.md"))
    words = passages = 0
    faulty = dict.fromkeys(("page", "snippet", "title or description"), 0)
    for file in files:
        content = parse_note(file.read_text(errors="replace"))
        spans, flat = cut(content.text, content.body_start), " ".join(content.text.split())
        words, passages = words + len(content.body.split()), passages + len(spans)
        title = Document("", "note", "file", None, content, 0, str(file)).title
        unescaped = re.sub(r'\\(["\\])', r"\1", flat), flat.replace("''", "'"), flat  # YAML's two kinds of quotes
        found = (
            lost_in_page(content.body, render(content.body)),
            [pair for span in spans for pair in lost_in_snippets(content.text[span.start : span.end])],
            [("", each) for each in (title, content.description) if not any(each in text for text in unescaped)],
        )
        for kind, lost in zip(faulty, found, strict=True):
            faulty[kind] += bool(lost)
            for said, shown in lost:
                print(f"{file.relative_to(args.notes)}: {kind}: {said[:150]!r} -> {shown[:150]!r}")
    print(f"{len(files)} notes, {words} words, {passages} passages. Notes with a difference: {faulty}")


if __name__ == "__main__":
    main()
