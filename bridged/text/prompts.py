"""What to look for, given a prompt or a failed command's output."""

import re

from bridged.text.terms import query_terms

_STEERING = frozenset(
    """yes yeah yep yup sure ok okay nope continue proceed go ahead carry keep going resume next retry try stop wait
    thanks thank thx great good nice cool perfect fine right looks look sounds lgtm done now hi hello hey morning sorry
    awesome correct exactly agreed approved undo never mind hmm works worked one first second option fix
    make sense makes reads seems please pls cheers wow oh ah alright indeed
    gracias muy bien vale sí danke gut ja bitte weiter merci oui obrigado спасибо да
    """.split()  # noqa: SIM905
)
_STEERING_UNSPACED = re.compile(
    "ありがとう(?:ございます)?|お願いします|おねがい|続けて(?:ください)?|進めて(?:ください)?|はい|了解(?:です)?"
    "|[谢謝]{2}|继续|繼續|好的?|可以|[没沒][问問][题題]|감사합니다|고마워요?|계속(?:해줘)?|좋아요?|네"
)
_ERROR = re.compile(
    r"error|exception|fail|fatal|panic|denied|refused|cannot|can't|could not|unable|not found|no such"
    r"|timed? ?out",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?。！？])\s+")
_NO_DIGITS = str.maketrans("", "", "0123456789")

WHOLE_CHARACTERS = 400  # a prompt this short is one question
_PIECE_CHARACTERS = 240
_MAX_PIECES = 60
_MAX_LINES = 20_000


def is_worth_a_look(prompt: str) -> bool:
    terms = query_terms(_STEERING_UNSPACED.sub(" ", prompt[:2000]), with_stop_words=False)
    return any(term.surface not in _STEERING and not term.surface.isdigit() for term in terms)


def pieces(text: str) -> list[str]:
    """A long text in short parts, so that the one line that matters is not drowned by the rest.

    Repeated log lines count once. Of too many parts, both ends are kept, and between them those that tell of an error.
    """
    lines = text.split("\n")
    if len(lines) > _MAX_LINES:
        lines = lines[: _MAX_LINES // 2] + lines[-_MAX_LINES // 2 :]
    shapes: dict[str, str] = {}
    for line in lines:
        line = line if len(line) <= 16_000 else f"{line[:8000]} {line[-8000:]}"
        for sentence in _SENTENCE_END.split(line) if len(line) > _PIECE_CHARACTERS else [line]:
            ends = range(0, len(sentence), 2 * _PIECE_CHARACTERS)
            for part in (sentence[start : start + 2 * _PIECE_CHARACTERS].strip() for start in ends):
                shapes.setdefault(part.translate(_NO_DIGITS), part)
    found = [part for part in shapes.values() if len(part) > 8]
    if len(found) > _MAX_PIECES:
        edge = _MAX_PIECES // 4
        middle = sorted(found[edge:-edge][:2000], key=lambda part: not _ERROR.search(part))
        found = found[:edge] + middle[: _MAX_PIECES - 2 * edge] + found[-edge:]
    return found
