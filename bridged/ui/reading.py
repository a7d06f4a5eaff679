"""A stretch of a conversation that grows at either end, with its answers as HTML."""

from collections.abc import Callable
from itertools import groupby

from bridged.ui.markup import to_html
from bridged.wire.errors import BadRequest, NotFound
from bridged.wire.protocol import Message

_MAX_STEPS = 1000


def around(ask: Callable[..., Message], args: Message) -> Message:
    """The result of `show`, having followed its `earlier` and its `later` as many times as those arguments say."""
    first = ask("show", id=args.get("id"))
    if first["kind"] != "conversation":
        raise NotFound("that is the id of a memory, and not of a conversation; search for it")
    lines, ends = _by_line(first), {}
    for way in ("earlier", "later"):
        if not isinstance(steps := args.get(way) or 0, int):
            raise BadRequest(f"{way} must be a whole number")
        end = first[way]
        for _ in range(min(steps, _MAX_STEPS)):
            if end:
                lines |= _by_line(part := ask("show", id=end))
                end = part[way]
        ends[way] = end
    turns = [_rendered(turn) for line in sorted(lines) for turn in lines[line]]
    return first | ends | {"turns": turns, "content": ""}


def _by_line(part: Message) -> dict[int, list[Message]]:
    """Parts overlap, and each has all the turns of a line or none."""
    return {line: list(turns) for line, turns in groupby(part["turns"], lambda turn: turn["line"])}


def _rendered(turn: Message) -> Message:
    return turn | {"html": to_html(turn["text"])} if turn["kind"] == "answer" else turn
