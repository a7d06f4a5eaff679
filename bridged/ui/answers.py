"""What the page shows that no one answer of the daemon's holds."""

import contextlib
import itertools
import math
import operator
import os
import re
from collections.abc import Callable, Container, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from bridged.client import Client
from bridged.host import config
from bridged.host.paths import Paths
from bridged.ui.markup import body_of, to_html
from bridged.wire.errors import BadRequest, BridgedError, NotFound
from bridged.wire.protocol import Message

_FIRST_PAGE = 25  # each later one doubles the list
_MAX_HITS = 1000
_MAX_STEPS = 1000
_WORD = re.compile(r"\w+\s*|\W\s*")
_SENTENCE = re.compile(r".+?(?:[.!?]\s+|\n\s*|\Z)", re.DOTALL)
_MAX_PARTS = 4000  # matching is quadratic at worst
_HIDDEN = (
    "its file is still there, but it can't be read, is excluded or is in another group. Health lists what is skipped"
)
_PATIENCE_SECONDS = 3  # less than the page's own
# As many as can be labelled legibly.
_MAX_NEAR = 8
_MAX_NODES = 17
_MAX_RELATED = 200


def in_pages(ask: Callable[..., Message], args: Message) -> Message:
    """The result of `search`, and in `more` the limit that would show more, if any would.

    A search for more hits measures more candidates, and may rank one of those above hits that the user has read. So
    each page is its own search, and adds only what the pages before it lack.
    """
    if not isinstance(wanted := args.get("limit") or _FIRST_PAGE, int):
        raise BadRequest("limit must be a whole number")
    limit = _FIRST_PAGE
    first = page = ask("search", **args | {"limit": limit})
    hits = {hit["id"]: hit for hit in first["hits"]}
    while (has_more := len(page["hits"]) == limit < _MAX_HITS) and limit < wanted:
        limit = min(2 * limit, _MAX_HITS)
        page = ask("search", **args | {"limit": limit})
        unseen = [hit for hit in page["hits"] if hit["id"] not in hits]
        hits |= {hit["id"]: hit for hit in unseen[: limit - len(hits)]}
    more = min(2 * limit, _MAX_HITS) if has_more else None
    return first | {"hits": list(hits.values()), "more": more}


def around(ask: Callable[..., Message], args: Message) -> Message:
    """A stretch of a conversation: `show`, having followed `earlier` and `later` as often as those arguments say."""
    first = ask("show", id=args.get("id"), whole=True)
    if first["kind"] != "conversation":
        raise NotFound("that is the id of a memory, and not of a conversation; search for it")
    lines, ends = _by_line(first), {}
    for way in ("earlier", "later"):
        if not isinstance(steps := args.get(way) or 0, int):
            raise BadRequest(f"{way} must be a whole number")
        end = first[way]
        for _ in range(min(steps, _MAX_STEPS)):
            if end:
                lines = _by_line(part := ask("show", id=end)) | lines
                end = part[way]
        ends[way] = end
    turns = [_rendered(turn) for line in sorted(lines) for turn in lines[line]]
    return first | ends | {"turns": turns, "content": ""}


def _by_line(part: Message) -> dict[int, list[Message]]:
    """Parts overlap, and each has all the turns of a line or none."""
    return {line: list(turns) for line, turns in groupby(part["turns"], lambda turn: turn["line"])}


def _rendered(turn: Message) -> Message:
    return turn | {"html": to_html(turn["text"])} if turn["kind"] == "answer" else turn


def side_by_side(ask: Callable[..., Message], *ids: object) -> Message:
    """Two memories, the older first. Each side's `pieces` are pairs of a text and whether the other side lacks it."""
    memories = sorted((ask("show", id=id) for id in ids), key=lambda memory: memory["modified"])
    pairs = filter(any, _paired(*map(_said, memories), cuts=(_SENTENCE, _WORD)))
    runs = [(differs, list(run)) for differs, run in groupby(pairs, _differ)]
    return {
        "sides": [
            {**memory, "pieces": [("".join(pair[side] for pair in run), differs) for differs, run in runs]}
            for side, memory in enumerate(memories)
        ]
    }


def _paired(*texts: str, cuts: Sequence[re.Pattern[str]]) -> Iterator[tuple[str, str]]:
    """Two texts as pairs of stretches. Where they differ, they are cut finer and paired again."""
    older, newer = (cuts[0].findall(text) for text in texts)
    before, after = ([part.strip() for part in parts] for parts in (older, newer))
    head = _in_common(before, after)
    tail = _in_common(before[head:][::-1], after[head:][::-1])
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    middle = [(0, len(before), 0, len(after))]
    if max(len(before), len(after)) <= _MAX_PARTS:
        middle = [opcode[1:] for opcode in SequenceMatcher(None, before, after).get_opcodes()]
    yield "".join(older[:head]), "".join(newer[:head])
    for start, end, other_start, other_end in middle:
        pair = "".join(older[head + start : head + end]), "".join(newer[head + other_start : head + other_end])
        yield from _paired(*pair, cuts=cuts[1:]) if cuts[1:] else [pair]
    yield "".join(older[len(older) - tail :]), "".join(newer[len(newer) - tail :])


def _differ(pair: tuple[str, str]) -> bool:
    return "".join(pair[0].split()) != "".join(pair[1].split())


def _in_common(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in itertools.takewhile(bool, map(operator.eq, one, other)))


def _said(memory: Message) -> str:
    """Two notes may differ in nothing but their descriptions, or their facts."""
    return "\n\n".join(filter(None, (memory["description"], body_of(memory))))


class Shown:
    """Why a note that the page has shown can't be shown any more. The daemon only knows that it has no such id."""

    def __init__(self) -> None:
        self._paths: dict[str, str] = {}  # by the id that was asked for

    def memory(self, id: object, fetch: Callable[[], Message]) -> Message:
        try:
            memory = fetch()
        except NotFound:
            if not (path := self._paths.get(str(id))):
                raise
            if os.path.lexists(path):
                raise BridgedError(_HIDDEN, "hidden") from None
            folder, name = os.path.split(path)
            lost = (
                f"there is no longer a file {name} in its folder"
                if os.path.isdir(folder)
                else f"the folder {folder} has gone"
            )
            raise BridgedError(
                f"{lost}. If it was moved to where bridged looks, a search finds it", "deleted"
            ) from None
        if memory["path"] and memory["source"] != "brain":
            self._paths[str(id)] = memory["path"]
        return memory


def pulse(folder: str, *, all_groups: bool) -> Message:
    """What an open page asks every second: whether the daemon is there, and whether anything has changed."""
    try:
        with Client(timeout=_PATIENCE_SECONDS, autostart=False) as client:
            status = client.call("status", all_groups=all_groups)
            revisions = client.call("revisions")  # second, so that no wall is named before it holds
    except BridgedError as error:
        if error.code == "not_running":
            return {"state": "stopped", "advice": _why_it_would_not_start()}
        return {"state": "silent", "advice": "" if error.code == "unavailable" else f"It said: {error.message}."}
    viewer = {"home": os.path.expanduser("~"), "folder": folder, "all_groups": all_groups}
    return {"state": "up", "advice": "", "viewer": viewer, "status": status, "revisions": revisions}


def _why_it_would_not_start() -> str:
    try:
        config.in_force(Paths())
    except config.ConfigError as error:
        return f"It can't start, because {error.message}. Correct that, then run `bridgectl start`."
    return ""


def laid_out(ask: Callable[..., Message], id: object) -> Message:
    """A memory's neighbourhood, two hops out, with a place for each memory between -1 and 1."""
    centre = ask("related", id=id, limit=_MAX_RELATED)
    nodes = {centre["id"]: {"id": centre["id"], "title": centre["title"], "hops": 0, "x": 0.0, "y": 0.0}}
    edges: dict[frozenset[str], Message] = {}
    branches: dict[str, list[str]] = {}  # each memory of the first hop, then those that it brought in

    def join(origin: str, memory: Message) -> None:
        if is_new := (other := memory["id"]) not in nodes:
            nodes[other] = {name: memory[name] for name in ("id", "title", "description")}
            nodes[other]["hops"] = nodes[origin]["hops"] + 1
            branches.setdefault(origin if origin in branches else other, []).append(other)
        edge = {
            "from": origin,
            "to": other,
            "relation": memory["relation"],
            "why": memory["why"],
            "shortcut": not is_new,
        }
        edges.setdefault(frozenset([origin, other]), edge)

    onward: list[list[tuple[str, Message]]] = []
    for memory in centre["related"][:_MAX_NEAR]:
        join(centre["id"], memory)
        with contextlib.suppress(NotFound):  # removed meanwhile
            beyond = ask("related", id=memory["id"], limit=_MAX_RELATED)["related"]
            onward.append([(memory["id"], other) for other in beyond])

    direct = {memory["id"] for memory in centre["related"]}
    known = {centre["id"], *direct}
    # In turns, so that one hub does not fill the map.
    for origin, memory in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*onward))):
        known.add(other := memory["id"])
        if other in nodes or (other not in direct and len(nodes) < _MAX_NODES):
            join(origin, memory)

    _place(nodes, list(branches.values()), edges)
    return {"nodes": list(nodes.values()), "edges": list(edges.values()), "left_out": len(known) - len(nodes)}


def _place(nodes: dict[str, Message], branches: list[list[str]], edges: Container[frozenset[str]]) -> None:
    """Evenly on a ring for each hop, which leaves room for labels. Branches with many ties are neighbours."""
    step = math.tau / max(sum(max(len(branch) - 1, 1) for branch in branches), 1)
    inner = 0.52 if len(nodes) > len(branches) + 1 else 0.8
    angle, last = math.tau / 10, list[str]()
    while branches:
        ties = [sum(frozenset(pair) in edges for pair in itertools.product(last, each)) for each in branches]
        first, *leaves = last = branches.pop(ties.index(max(ties)))
        width = step * max(len(leaves), 1)
        nodes[first] |= {"x": inner * math.cos(angle + width / 2), "y": inner * math.sin(angle + width / 2)}
        for at, leaf in enumerate(leaves):
            nodes[leaf] |= {"x": math.cos(angle + step * (at + 0.5)), "y": math.sin(angle + step * (at + 0.5))}
        angle += width
