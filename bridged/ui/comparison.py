"""Two memories side by side, with the words that differ marked."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher

from bridged.ui.markup import body_of
from bridged.wire.protocol import Message

_WORD = re.compile(r"\w+\s*|\W\s*")
_MAX_WORDS = 4000  # matching is quadratic at worst


def side_by_side(ask: Callable[..., Message], *ids: object) -> Message:
    """The older first. Each side's `pieces` are pairs of a text and whether the other side lacks it."""
    memories = sorted((ask("show", id=id) for id in ids), key=lambda memory: memory["modified"])
    older, newer = (_WORD.findall(_said(memory)) for memory in memories)
    before, after = ([word.strip() for word in words[:_MAX_WORDS]] for words in (older, newer))
    matcher = SequenceMatcher(None, before, after)
    pieces: tuple[list[tuple[str, bool]], ...] = ([], [])
    for change, start, end, other_start, other_end in matcher.get_opcodes():
        pieces[0].append(("".join(older[start:end]), change != "equal"))
        pieces[1].append(("".join(newer[other_start:other_end]), change != "equal"))
    rests = ["".join(words[_MAX_WORDS:]) for words in (older, newer)]
    return {
        "sides": [
            {**memory, "pieces": [*side, (rest, rests[0] != rests[1])]}
            for memory, side, rest in zip(memories, pieces, rests, strict=True)
        ]
    }


def _said(memory: Message) -> str:
    """Two notes may differ in nothing but their descriptions, or their facts."""
    return "\n\n".join(filter(None, (memory["description"], body_of(memory))))
