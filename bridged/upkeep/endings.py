"""Whether a note says that the work which it describes is over."""

import re

_OVER = r"(?:done|completed?|finished|shipped|landed|merged|resolved|fixed|closed|superseded|obsolete|abandoned)"
_OPENING_CHARACTERS = 600  # a status further down is that of one part

# The word as a label, and not as a verb or an adjective: "DONE: …", "the move — LANDED (#308)", "Plan (completed)".
_LABEL = re.compile(
    rf"(?:^\W*|[—–;] *|[:-] +|\()(?:{_OVER.upper()}\b|(?i:{_OVER}) *(?:$|[:;.,()—–]|(?:on |in )?(?:\d|v\d|PR\b|#)))"
)
_PREDICATE = re.compile(
    rf"\b(?:(?:is|are) (?:now )?(?:done|complete|finished)|(?:all|migration|work|plan) {_OVER})(?: *[.;:,(—–]| *$)"
    rf"|, {_OVER}\.|\b{_OVER} (?:on )?\d{{4}}-\d\d",
    re.I,
)
_STATUS = re.compile(rf"^(?:[^\w\n]|_)*status\b[^:\n]{{0,24}}:[\W_]*(?:\w+ )?{_OVER}\b.*", re.I | re.M)
_STILL_OPEN = re.compile(
    r"\b(?:not|never|until|once|when|before|after|if|but|still|mostly|partly|partially|half|remain\w*|pending|todo"
    r"|lesson)\b",
    re.I,
)
_BOX = re.compile(r"^[ \t]*[-*+] \[([ xX])\] ", re.M)
_FEW_BOXES = 3


def ending_of(title: str, description: str, facts: str, body: str) -> str | None:
    """The words that say so."""
    boxes = _BOX.findall(body)
    if " " in boxes:
        return None
    status = _STATUS.search(f"{facts}\n{body[:_OPENING_CHARACTERS]}")
    labels = [said for said in (description, title) if _LABEL.search(said) or _PREDICATE.search(said)]
    if said := [*([status[0].replace("*", "").strip("#> \t\r\n")] if status else []), *labels]:
        return None if any(map(_STILL_OPEN.search, said)) else said[0]
    return "[x] on every item" if len(boxes) >= _FEW_BOXES else None
