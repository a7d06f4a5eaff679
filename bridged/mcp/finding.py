"""The MCP tools that find and report. Where ruflo has one of the same name, its arguments and fields are kept."""

import glob
import json
import time
import typing
from typing import Annotated

from msgspec import Meta

from bridged.errors import BadRequest, Unavailable
from bridged.mcp.toolbox import Arguments, ask, tool
from bridged.operations import Kind, Namespace
from bridged.protocol import Message

_NAMESPACES: tuple[str, ...] = typing.get_args(Namespace)
_IMPORT_WAIT_SECONDS = 15
# Claude Code cuts a result at 25,000 tokens.
_MAX_HITS = 50
_PAGE_CHARACTERS = 20_000


def _embedding(vectors: Message) -> Message:
    backend = "onnx" if vectors["model_state"] == "ready" else "unknown"
    return {"embedding": vectors["model"] if backend == "onnx" else "none (keywords only)", "embeddingBackend": backend}


@tool(read_only=True)
def memory_bridge_status(args: Arguments) -> Message:
    """Say how much memory is indexed, and whether anything is pending or broken. Use it when a search misses
    something that should be there."""
    try:
        status = ask("status")
    except Unavailable as error:
        return {
            "bridge": {"status": "disconnected", "embedding": "none", "embeddingBackend": "unknown"},
            "error": error.message,
        }
    entries, sources, learning = status["entries"], status["sources"], status["learning"]
    embedding = _embedding(status["vectors"])
    counts = (sources["claude-code"], sources["auto-memory"], entries["pattern"], entries["episode"], entries["skill"])
    status["files"]["skipped"] = status["files"]["skipped"][:_MAX_HITS]
    return status | {
        "claudeCode": {"memoryFiles": status["files"]["found"], "projects": status["projects"]},
        "agentdb": {
            "totalEntries": sum(entries.values()),
            "claudeMemoryEntries": sources["claude-code"],
            "namespaces": dict(zip(_NAMESPACES, counts, strict=True)),
            "backend": f"sqlite + {status['vectors']['index']}",
            "embeddingBackend": embedding["embeddingBackend"],
        },
        "intelligence": {
            "sonaEnabled": True,
            "patternsLearned": learning.get("memories", 0),
            "trajectoriesRecorded": learning.get("signals", 0),
        },
        "bridge": {"status": "connected", **embedding},
    }


class ImportArguments(Arguments, frozen=True, kw_only=True, rename="camel"):
    all_projects: Annotated[bool, Meta(description="Every project, not only this one")] = False
    project_path: Annotated[str, Meta(description="Another project's working directory")] = ""
    namespace: Annotated[str, Meta(description="Accepted and ignored: notes are always in claude-memories")] = ""
    exclude_file_patterns: Annotated[tuple[str, ...], Meta(description="Globs to leave out until the next import")] = ()
    exclude_files: Annotated[tuple[str, ...], Meta(description="Paths to leave out until the next import")] = ()


@tool()
def memory_import_claude(args: ImportArguments) -> Message:
    """Bring the index up to date with Claude Code's memory files now. Rarely needed, since saved notes are indexed
    within a second. A long import returns its progress and goes on in the background."""
    project = args.project_path or (None if args.all_projects else ".")
    exclude = [*args.exclude_file_patterns, *map(glob.escape, args.exclude_files)]
    result = ask("import", all_projects=args.all_projects, project=project, exclude=exclude, wait=_IMPORT_WAIT_SECONDS)
    files, pending = result["files"], result["vectors"]["pending"]
    message = f"{files['indexed']} notes are searchable" if files["found"] else "There are no memory files here yet"
    return {
        "success": True,
        "imported": files["indexed"],
        "skipped": len(files["skipped"]),
        "duplicatesSkipped": files["folded"],
        "excludedByPattern": result["excluded"],
        "files": files["found"],
        "projects": result["projects"] if files["found"] else 0,
        "namespace": "claude-memories",
        **_embedding(result["vectors"]),
        "message": message + (f"; {pending} passages are still being embedded" if not result["complete"] else ""),
        **{name: result[name] for name in ("complete", "changed", "removed", "vectors", "problems")},
        "skippedFiles": files["skipped"][:_MAX_HITS],
    }


class SearchArguments(Arguments, frozen=True, kw_only=True):
    query: Annotated[str, Meta(description="A question in plain words, or an exact error, flag or path")]
    limit: Annotated[int, Meta(ge=1, le=1000, description=f"At most {_MAX_HITS} are returned")] = 10
    project: Annotated[str, Meta(description="Only this project: a path or a name; '.' is the current one")] = ""
    hops: Annotated[int, Meta(ge=0, le=4, description="1 or 2 also brings in notes linked to the best hits")] = 0
    kind: Kind | None = None
    namespace: Annotated[str, Meta(description="Only one of: " + ", ".join(_NAMESPACES))] = ""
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
    was shared from another machine."""
    started = time.perf_counter()
    asked = [args.namespace] if args.namespace else list(args.namespaces)
    searched = [name for name in asked if name in _NAMESPACES] if asked and "all" not in asked else list(_NAMESPACES)
    if not searched:
        raise BadRequest(f"there is no namespace {asked[0]!r}; leave it out, or use one of: {', '.join(_NAMESPACES)}")
    found = ask(
        "search",
        query=args.query,
        limit=min(args.limit, _MAX_HITS),
        project=args.project or None,
        kind=args.kind,
        hops=args.hops,
        brain="if_connected",
        namespaces=searched if len(searched) < len(_NAMESPACES) else None,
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


class ReadArguments(Arguments, frozen=True, kw_only=True):
    id: Annotated[str, Meta(description="From a search result or a recalled note")]
    offset: Annotated[int, Meta(ge=0, description="Where to go on from, in a very long memory")] = 0


@tool(read_only=True, always_loaded=True)
def memory_read(args: ReadArguments) -> Message:
    """Read one memory whole, by its id. Use it when a search result or a recalled excerpt looks relevant."""
    memory = ask("show", id=args.id)
    end = args.offset + _PAGE_CHARACTERS
    more: Message = {"nextOffset": end} if end < len(memory["content"]) else {}
    if len(json.dumps([memory["fields"], memory["versions"]], ensure_ascii=False)) > _PAGE_CHARACTERS:
        memory |= {"fields": None, "versions": []}
        more |= {"omitted": "fields and versions, which are too long; `bridgectl show --json` has them"}
    return {"success": True, **memory, "content": memory["content"][args.offset : end], **more}


class RelatedArguments(Arguments, frozen=True, kw_only=True):
    id: str


@tool(read_only=True)
def memory_related(args: RelatedArguments) -> Message:
    """List the memories around one: those it links to or is linked from, that share an identifier with it, are close
    in meaning, or disagree with it. Use it when a note is only part of the answer."""
    return {"success": True} | ask("related", id=args.id)
