"""The part of a long note that a prompt gets."""

import re
from collections import Counter
from collections.abc import Sequence

from bridged.text.chunks import Span
from bridged.text.snippets import found_in, snippet
from bridged.text.yaml_fields import Fact

GAP = "[…]"

# Notes are amended at the end: "FAIL" on line 10, and "flipped to PASS" on line 25.
_CORRECTION = re.compile(
    r"^[\s#>*_(\[-]{0,8}(?:update[ds]?|edit(?:ed)?|correction|addendum|amendment|follow-?up|resolution|resolved|fixed"
    r"|later|status|re-?review|outcome|postscript|P\.?S)\b"
    r"|\b(?:supersede[ds]|no longer|flipped|obsolete|outdated|out of date|reverted|retracted|corrected|turned out"
    r"|was wrong|(?:has|have) since|now (?:pass|fail|fix|work|resolv)\w*|is now|are now|not true any ?more)\b"
    r"|訂正|追記|更新[:：]|更正|已(?:修复|解决|废弃)",
    re.IGNORECASE | re.MULTILINE,
)
_ADVICE = re.compile(r"how to apply|^[ \t#*]{0,12}(?:fix|rule|solution|workaround)\b", re.IGNORECASE | re.MULTILINE)
_MAX_CORRECTIONS = 3
_MIN_CLIPPED_FACT = 40  # characters


def excerpt(text: str, spans: Sequence[Span], best: int, room: int) -> str:
    """The best passage; then, while there is room, later corrections, the note's advice and the neighbours."""
    passages = [text[span.start : span.end] for span in spans]
    corrections = [at for at in range(len(spans) - 1, best, -1) if _CORRECTION.search(passages[at])]
    words = _words(passages[best])
    corrections.sort(key=lambda at: -len(words & _words(passages[at])))  # those about the same thing, then the latest
    advice = [at for at in range(best + 1, min(best + 8, len(spans))) if _ADVICE.search(passages[at])]

    # A correction matters more than the end of what it corrects.
    reserved = min(len(passages[corrections[0]]) + 2 * len(GAP), room // 2) if corrections else 0
    chosen = {best: clipped(passages[best], room - reserved - 3 * len(GAP))}
    for at in (*corrections[:_MAX_CORRECTIONS], *advice[:1], best + 1, best - 1):
        left = room - sum(len(passage) + 2 * len(GAP) for passage in chosen.values()) - len(GAP)
        if 0 <= at < len(spans) and at not in chosen:
            if len(passages[at]) <= left:
                chosen[at] = passages[at]
            elif corrections[:1] == [at]:
                chosen[at] = _around(passages[at], left)

    shown, previous = "", -1
    for at in sorted(chosen):
        adjoining = text[spans[previous].end : spans[at].start][:2] if shown else ""
        shown += (adjoining if at == previous + 1 else f"\n{GAP}\n") + chosen[at]
        previous = at
    return (shown + (f"\n{GAP}" if previous < len(spans) - 1 else "")).strip()


def fact_lines(facts: Sequence[Fact], wanted: Sequence[str], room: int) -> str:
    """All of them if they fit. Otherwise first those with the query's words, the rarer among the facts the better."""
    lines = [fact.text for fact in facts]
    if sum(map(len, lines)) + len(lines) <= room:
        return "\n".join(lines)
    found = [found_in(line, wanted) for line in lines]
    holders = Counter(needle for needles in found for needle in needles)
    chosen: dict[int, str] = {}
    room -= len(GAP)
    for at in sorted(range(len(lines)), key=lambda at: -sum(1 / holders[needle] for needle in found[at])):
        line = lines[at] if len(lines[at]) < room else clipped(snippet(lines[at], wanted).text, room - 1)
        if len(line) < room and (line == lines[at] or room > _MIN_CLIPPED_FACT):
            chosen[at] = line
            room -= len(line) + 1
        else:
            break
    return "\n".join([*(chosen[at] for at in sorted(chosen)), GAP])


def clipped(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    kept = text[: max(room - 1, 0)]
    return (kept.rpartition(" ")[0] if " " in kept[-40:] else kept) + "…"


def _around(correction: str, room: int) -> str:
    found = _CORRECTION.search(correction)
    start = max(found.start() - room // 3, 0) if found else 0
    return clipped(("…" if start else "") + correction[start:], room)


def _words(passage: str) -> set[str]:
    return set(re.findall(r"\w{5,}", passage.lower()))
