"""Runs the rules over a text, and masks what they find."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from operator import attrgetter

from bridged.secrets.assignments import assignments
from bridged.secrets.commands import arguments
from bridged.secrets.layouts import layouts
from bridged.secrets.looks import Personal, Secret
from bridged.secrets.personal import personal_data
from bridged.secrets.plain_text import MAX_PLACES, PlainText
from bridged.secrets.tokens import private_keys, tokens
from bridged.secrets.urls import url_credentials

_MAX_PASSES = 4  # text that was not built for the purpose needs two
_LINE_BREAK = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_TOUCHING = re.compile(r"[\w+-]++", re.ASCII)


def _candidates(plain: PlainText, personal: Collection[Personal]) -> list[Secret]:
    """The most telling kinds first."""
    found = [*private_keys(plain.text), *tokens(plain), *url_credentials(plain)]
    found += [*assignments(plain), *arguments(plain), *layouts(plain), *personal_data(plain, personal)]
    return [plain.in_original(finding) for finding in found + plain.unjudged]


def merged(findings: Iterable[Secret]) -> list[Secret]:
    """Findings that overlap become one, so that no part of either is left showing."""
    apart: list[Secret] = []
    for finding in sorted(findings, key=attrgetter("start")):
        if not apart or apart[-1].end <= finding.start:
            apart.append(finding)
        elif apart[-1].end < finding.end:
            apart[-1] = Secret(apart[-1].kind, apart[-1].start, finding.end)
    return apart


def mask(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def masked(text: str, findings: list[Secret]) -> tuple[str, list[int]]:
    """The masked text, and where each mask ends in it."""
    parts, ends, position, length = [], [], 0, 0
    for finding in findings:
        breaks = "".join(_LINE_BREAK.findall(text, finding.start, finding.end))
        parts.append(text[position : finding.start] + mask(finding.kind) + breaks)
        length += len(parts[-1])
        ends.append(length)
        position = finding.end
    return "".join(parts) + text[position:], ends


def _uncovered(text: str, findings: list[Secret], personal: Collection[Personal]) -> tuple[list[Secret], int]:
    """What shows only once `findings` are masked, as when two secrets touch, and the work of finding it."""
    rest, ends = masked(text, findings)
    plain = PlainText(rest)

    def unmasked(position: int) -> int:
        passed = bisect_right(ends, position)
        position += findings[passed - 1].end - ends[passed - 1] if passed else 0
        return min(position, findings[passed].start + 1) if passed < len(findings) else position

    more = [Secret(new.kind, unmasked(new.start), unmasked(new.end)) for new in _candidates(plain, personal)]
    return more, plain.work


def _whole_lines(text: str, findings: list[Secret]) -> Iterator[Secret]:
    end = 0
    for finding in merged(findings):
        if finding.end > end:
            newline = text.find("\n", finding.end)
            end = len(text) if newline < 0 else newline
            yield Secret(finding.kind, text.rfind("\n", 0, finding.start) + 1, end)


def _with_what_touches(text: str, findings: list[Secret]) -> Iterator[Secret]:
    end = 0
    for finding in findings:
        if finding.end > end:
            touching = _TOUCHING.match(text, finding.end)
            end = touching.end() if touching else finding.end
            yield Secret(finding.kind, finding.start, end) if touching else finding


def find(text: str, personal: Collection[Personal] = ()) -> list[Secret]:
    """Secrets, and personal data of the given kinds, in order and not overlapping."""
    plain = PlainText(text)
    if not (findings := _candidates(plain, personal)):
        return findings
    findings, work = merged(findings), plain.work
    for passes in range(2 * _MAX_PASSES):
        if work + len(findings) > MAX_PLACES:  # no time to read it again
            return merged(_with_what_touches(text, findings))
        more, cost = _uncovered(text, findings, personal)
        if not more:
            return findings
        work += cost
        # A chain in which each mask uncovers the next secret would take a pass for every link.
        findings = merged([*findings, *(more if passes < _MAX_PASSES else _whole_lines(text, more))])
    return [Secret(findings[0].kind, 0, len(text))]


def redact(text: str, personal: Collection[Personal] = ()) -> tuple[str, Counter[str]]:
    """The text with each finding masked and its line breaks kept, and the count by kind."""
    if not (findings := find(text, personal)):
        return text, Counter()
    return masked(text, findings)[0], Counter(finding.kind for finding in findings)
