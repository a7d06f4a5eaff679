"""The MCP tools that search and read. Where ruflo has one of the same name, its arguments and fields are kept."""

import json
import time
import typing
from typing import Annotated

from msgspec import Meta

from bridged.mcp.toolbox import Arguments, ask, tool
from bridged.wire.errors import BadRequest
from bridged.wire.protocol import Message
from bridged.wire.records import AnyKind, Namespace

NAMESPACES: tuple[str, ...] = typing.get_args(Namespace)
# Claude Code cuts a result at 25,000 tokens.
MAX_HITS = 50
_PAGE_CHARACTERS = 20_000


class SearchArguments(Arguments, kw_only=True):
    query: Annotated[str, Meta(description="A question in plain words, or an exact error, flag or path")]
    limit: Annotated[int, Meta(ge=1, le=1000, description=f"At most {MAX_HITS} are returned")] = 10
    project: Annotated[str, Meta(description="Only this project: a path or a name; '.' is the current one")] = ""
    hops: Annotated[int, Meta(ge=0, le=4, description="1 or 2 also brings in notes linked to the best hits")] = 0
    kind: AnyKind | None = None
    namespace: Annotated[str, Meta(description="Only one of: " + ", ".join(NAMESPACES))] = ""
    namespaces: tuple[str, ...] = ()


def namespace_of(memory: Message) -> str:
    if memory["kind"] == "note":
        return "auto-memory" if memory["source"] == "auto-memory" else "claude-memories"
    return f"{memory['kind']}s"


@tool(read_only=True, always_loaded=True)
def memory_search_unified(args: SearchArguments) -> Message:
    """Search saved memory across the user's projects, by meaning and by keyword: notes, patterns, episodes and skills.
    Use it before solving a problem that may have been met before, or when the user mentions earlier work or
    decisions. Each result gives its best passage and its source; memory_read gives the whole of one. One with an author
    was shared from another machine. One that is muted was set aside by the user.
    With kind "conversation" it searches past conversations instead: what was said and
    decided, and the commands, errors and edited files."""
    started = time.perf_counter()
    asked = [args.namespace] if args.namespace else list(args.namespaces)
    searched = [name for name in asked if name in NAMESPACES] if asked and "all" not in asked else list(NAMESPACES)
    if not searched:
        raise BadRequest(f"there is no namespace {asked[0]!r}; leave it out, or use one of: {', '.join(NAMESPACES)}")
    found = ask(
        "search",
        query=args.query,
        limit=min(args.limit, MAX_HITS),
        project=args.project or None,
        kind=args.kind,
        hops=args.hops,
        for_agent=True,
        brain="if_connected",
        namespaces=searched if len(searched) < len(NAMESPACES) else None,
    )
    return {
        "success": True,
        "query": args.query[:500],
        "results": [_result(hit) for hit in found["hits"]],
        "total": len(found["hits"]),
        "searchedNamespaces": searched,
        "namespaceSource": "param-single" if args.namespace else "param-list" if args.namespaces else "dynamic",
        "searchTime": round(1000 * (time.perf_counter() - started)),
        **({"notices": found["notices"]} if found["notices"] else {}),
    }


def _result(hit: Message) -> Message:
    own = {
        name: value
        for name, value in hit.items()
        if value not in (None, [], "") and name not in ("snippet", "highlights")
    }
    return {"key": hit["id"], "content": hit["snippet"], "namespace": namespace_of(hit)} | own


class ReadArguments(Arguments, kw_only=True):
    id: Annotated[str, Meta(description="From a search result or a recalled note; or a note's name or path")]
    offset: Annotated[int, Meta(ge=0, description="Where to go on from, in a very long memory")] = 0


@tool(read_only=True, always_loaded=True)
def memory_read(args: ReadArguments) -> Message:
    """Read one memory whole, by its id, or the turns around a conversation's. Use it when a search result or a recalled
    excerpt looks relevant."""
    memory = ask("show", id=args.id, for_agent=True)
    memory.pop("turns", None)  # the content has them
    end = args.offset + _PAGE_CHARACTERS
    more: Message = {"nextOffset": end} if end < len(memory["content"]) else {}
    if len(json.dumps([memory["fields"], memory["versions"]], ensure_ascii=False)) > _PAGE_CHARACTERS:
        memory |= {"fields": None, "versions": []}
        more |= {"omitted": "fields and versions, which are too long; `bridgectl show --json` has them"}
    return {"success": True, **memory, "content": memory["content"][args.offset : end], **more}


class RelatedArguments(Arguments, kw_only=True):
    id: str


@tool(read_only=True)
def memory_related(args: RelatedArguments) -> Message:
    """List the memories around one: those it links to or is linked from, that share an identifier with it, are close
    in meaning, or disagree with it. Use it when a note is only part of the answer."""
    return {"success": True} | ask("related", id=args.id)
