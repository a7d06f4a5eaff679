"""The MCP tools. `install` reads them too, so nothing here imports the SDK, which is slow to load.

Where ruflo has a tool of the same name, its arguments and fields are kept. Those named for AgentDB take the calls that
its skill files publish.
"""

import glob
import json
import time
import typing
from typing import Annotated

from msgspec import Meta

from bridged.agents.step import ASKED
from bridged.mcp.toolbox import TOOLS as TOOLS
from bridged.mcp.toolbox import ask, fields, tool
from bridged.memories.operations import Episode, Lessons, Pattern, Skill
from bridged.search.operations import Search
from bridged.wire.errors import BadRequest, Unavailable
from bridged.wire.protocol import Message
from bridged.wire.records import ById, Namespace, Record

NAMESPACES: tuple[str, ...] = typing.get_args(Namespace)
# Claude Code cuts a result at 25,000 tokens.
MAX_HITS = 50
_PAGE_CHARACTERS = 20_000
_LONG_EXCHANGE, _ITS_START, _ITS_END = 4500, 2500, 1300  # characters
_IMPORT_SECONDS = 15
_FEW, _CHEAP = 5, 3500  # unless a limit is given: the most conversations, and the most characters for them
_BESIDE_CONVERSATIONS = 3  # likewise, the most memories if conversations answer better
_DISAGREES = (
    "It is stored, but disagrees with the memories in disagrees_with. Tell the user, and ask which holds: "
    "a note is corrected in its file, and a stored memory is removed with `bridgectl forget ID`."
)


def _embedding_fields(vectors: Message) -> Message:
    backend = "onnx" if vectors["model_state"] == "ready" else "unknown"
    return {"embedding": vectors["model"] if backend == "onnx" else "none (keywords only)", "embeddingBackend": backend}


@tool(read_only=True)
def memory_bridge_status(args: Message) -> Message:
    """Say how much memory is indexed, and whether anything is pending, paused or broken. Use it when a search misses
    something that should be there."""
    try:
        status = ask("status")
    except Unavailable as error:
        return {
            "bridge": {"status": "disconnected", "embedding": "none", "embeddingBackend": "unknown"},
            "error": error.message,
        }
    entries, sources, learning = status["entries"], status["sources"], status["learning"]
    embedding = _embedding_fields(status["vectors"])
    counts = (sources["claude-code"], sources["auto-memory"], entries["pattern"], entries["episode"], entries["skill"])
    status["files"]["skipped"] = status["files"]["skipped"][:MAX_HITS]
    return status | {
        "claudeCode": {"memoryFiles": status["files"]["found"], "projects": status["projects"]},
        "agentdb": {
            "totalEntries": sum(entries.values()),
            "claudeMemoryEntries": sources["claude-code"],
            "namespaces": dict(zip(NAMESPACES, counts, strict=True)),
            "backend": f"sqlite + {status['vectors']['index']}",
            "embeddingBackend": embedding["embeddingBackend"],
        },
        "intelligence": {
            "sonaEnabled": True,
            "patternsLearned": learning["memories"],
            "trajectoriesRecorded": learning["signals"],
        },
        "bridge": {"status": "connected", **embedding},
    }


class _Import(Record, rename="camel"):
    all_projects: Annotated[bool, Meta(description="Every project, not only this one")] = False
    project_path: Annotated[str, Meta(description="Another project's working directory")] = ""
    namespace: Annotated[str, Meta(description="Accepted and ignored: notes are always in claude-memories")] = ""
    exclude_file_patterns: Annotated[tuple[str, ...], Meta(description="Globs to leave out from now on")] = ()
    exclude_files: Annotated[tuple[str, ...], Meta(description="Paths to leave out from now on")] = ()


@tool(fields(_Import))
def memory_import_claude(args: Message) -> Message:
    """Bring the index up to date with the agents' memory files now. Rarely needed, since saved notes are indexed
    within a second. A long import returns its progress and goes on in the background. Exclusions last until the user
    runs `bridgectl import --stop-excluding GLOB`."""
    project = args["projectPath"] or (None if args["allProjects"] else ".")
    exclude = [*args["excludeFilePatterns"], *map(glob.escape, args["excludeFiles"])]
    result = ask("import", all_projects=args["allProjects"], project=project, exclude=exclude, wait=_IMPORT_SECONDS)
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
        **_embedding_fields(result["vectors"]),
        "message": message + (f"; {pending} passages are still being embedded" if not result["complete"] else ""),
        **{
            name: result[name]
            for name in ("complete", "changed", "removed", "vectors", "problems", "warnings", "exclusions")
        },
        "skippedFiles": files["skipped"][:MAX_HITS],
    }


class _Among(Record):
    limit: (
        Annotated[int, Meta(ge=1, le=1000, description="How many hits, if not 10 memories or a few conversations")]
        | None
    ) = None
    namespace: Annotated[str, Meta(description="Only one of: " + ", ".join(NAMESPACES))] = ""
    namespaces: tuple[str, ...] = ()


def _namespace_of(memory: Message) -> str:
    if memory["kind"] == "note":
        return "auto-memory" if memory["source"] == "auto-memory" else "claude-memories"
    return f"{memory['kind']}s"


@tool(
    fields(Search, "query", "project", "hops", "kind", "since", "until"),
    fields(_Among),
    read_only=True,
    always_loaded=True,
)
def memory_search_unified(args: Message) -> Message:
    """Search saved memory across the user's projects, by meaning and by keyword: notes, patterns, episodes and skills.
    Use it before solving a problem that may have been met before, or when the user mentions earlier work or
    decisions. Each result, of 50 at most, gives its best passage and its source; memory_read gives the whole of one.
    One with an author was shared from another machine. One that is muted was set aside by the user.
    With kind "conversation" it searches past conversations instead: what was said and
    decided, commands, errors, edited files, and a pull request by its number ("PR 61"). Without it, conversations that
    answer better than any memory come in `conversations`."""
    started = time.perf_counter()
    asked = [args["namespace"]] if args["namespace"] else list(args["namespaces"])
    searched = [name for name in asked if name in NAMESPACES] if asked and "all" not in asked else list(NAMESPACES)
    if not searched:
        raise BadRequest(f"there is no namespace {asked[0]!r}; leave it out, or use one of: {', '.join(NAMESPACES)}")
    found = ask(
        "search",
        query=args["query"],
        limit=min(args["limit"] or (_FEW if args["kind"] == "conversation" else 10), MAX_HITS),
        project=args["project"] or None,
        **{name: args[name] for name in ("kind", "hops", "since", "until")},
        for_agent=True,
        brain="if_connected",
        namespaces=searched if len(searched) < len(NAMESPACES) else None,
    )
    hits = found["hits"][: _BESIDE_CONVERSATIONS if found["conversations"] and not args["limit"] else None]
    reply = {
        "success": True,
        "query": args["query"][:200],
        **({"conversations": [*map(_result, found["conversations"])]} if found["conversations"] else {}),
        "results": [*map(_result, hits)],
        "total": len(hits),
        "searchedNamespaces": searched,
        "namespaceSource": "param-single" if args["namespace"] else "param-list" if args["namespaces"] else "dynamic",
        "searchTime": round(1000 * (time.perf_counter() - started)),
        **({"notices": found["notices"]} if found["notices"] else {}),
    }
    while args["kind"] == "conversation" and not args["limit"] and reply["total"] > 1 and _size(reply) >= _CHEAP:
        reply |= {"results": reply["results"][:-1], "total": reply["total"] - 1}
    return reply


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def _exchange(hit: Message) -> Message:
    """Enough to choose by. memory_read has the rest, such as how to resume it."""
    request, answer = (
        hit[name][:most] + "…" * bool(hit[name][most:]) for name, most in (("prompt", 100), ("answer", 160))
    )
    if hit["type"] in ASKED:
        parts = {"User": hit["snippet"], "Assistant": answer}
    else:
        is_title = hit["prompt"].startswith(hit["title"].removesuffix("…"))
        parts = {
            "User": request * (not is_title),
            "Assistant" if hit["type"] == "answer" else hit["type"]: hit["snippet"],
        }
    content = "\n".join(f"{speaker}: {text}" for speaker, text in parts.items() if text)
    kept = ("source", "title", "modified", "agent", "session", "branch", "subagent")
    shown = {"key": hit["id"], "content": content, "namespace": "conversations", "score": round(hit["score"], 2)}
    return shown | {name: hit[name] for name in kept if hit.get(name)}


def _result(hit: Message) -> Message:
    if hit["kind"] == "conversation":
        return _exchange(hit)
    own = {
        name: value
        for name, value in hit.items()
        if value not in (None, [], "") and name not in ("snippet", "highlights")
    }
    return {"key": hit["id"], "content": hit["snippet"], "namespace": _namespace_of(hit)} | own


class _Page(Record):
    offset: Annotated[int, Meta(ge=0, description="Where to go on from, in a very long memory")] = 0


@tool(fields(ById), fields(_Page), read_only=True, always_loaded=True)
def memory_read(args: Message) -> Message:
    """Read one memory whole, by its id or key. Of a conversation it gives the exchange that matched, and in earlier and
    later the ids to read on from. Use it when a search result or a recalled excerpt looks relevant."""
    memory = ask("show", id=args["id"], for_agent=True)
    memory.pop("turns", None)  # the content has them
    content, end, outcome = memory["content"], args["offset"] + _PAGE_CHARACTERS, ""
    if memory["kind"] == "conversation" and memory["type"] in ASKED and not args["offset"] and content[_LONG_EXCHANGE:]:
        end, outcome = _ITS_START, f"\n[…]\n{content[-_ITS_END:]}"  # a pasted plan, and what came of it
    more: Message = {"nextOffset": end} if end < len(content) else {}
    if _size([memory["fields"], memory["versions"]]) > _PAGE_CHARACTERS:
        memory |= {"fields": None, "versions": []}
        more |= {"omitted": "fields and versions, which are too long; `bridgectl show --json` has them"}
    return {"success": True, **memory, "content": content[args["offset"] : end] + outcome, **more}


@tool(fields(ById), read_only=True)
def memory_related(args: Message) -> Message:
    """List the memories around one: those it links to or is linked from, that share an identifier with it, are close
    in meaning, or disagree with it. Use it when a note is only part of the answer."""
    return {"success": True} | ask("related", **args)


def _remember(kind: str, args: Message) -> Message:
    stored = ask("remember", kind=kind, **args)
    return {"success": True} | stored | ({"notice": _DISAGREES} if stored["disagrees_with"] else {})


@tool(fields(Pattern, "project", "metadata", "content", "reward"))
def agentdb_pattern_store(args: Message) -> Message:
    """Store a rule, convention or trap, so that bridged brings it back when it matters. Use it for a standing wish of
    the user's. People seldom word one as a rule: they ask again, in another task, for a step that was left out ("does
    it need a test?") or for how a thing is done ("sign it off"). Never store an order whose moment they choose
    ("commit and push", "open a PR", "merge it"), nor a remark on one task; but how they want such an order carried
    out is a wish. Write one sentence, give it cues in metadata, and tell them. If they say "in all my projects", set
    project to "global". Secrets are masked."""
    return _remember("pattern", args)


@tool(fields(Episode, "project", "metadata", "task", "reward", "success", "session_id", "input", "output", "critique"))
def agentdb_reflexion_store(args: Message) -> Message:
    """Store an episode: how an attempt at a task went. Use it after a failure or a hard-won success. A failure's
    critique is handed over when a similar task comes up."""
    return _remember("episode", args)


@tool(fields(Skill, "project", "metadata", "name", "description", "precondition", "action", "outcome"))
def agentdb_skill_create(args: Message) -> Message:
    """Store a procedure that has worked and will be needed again. It is found later by what it is for."""
    return _remember("skill", args)


@tool(fields(Lessons, "task"), read_only=True)
def memory_lessons(args: Message) -> Message:
    """Before a task that may have been tried before: what to do differently, from failed episodes, and what worked."""
    return {"success": True} | ask("lessons", **args)


class _Verdict(Record):
    helpful: bool


@tool(fields(ById), fields(_Verdict))
def memory_feedback(args: Message) -> Message:
    """Say whether a recalled or searched memory helped, or misled. One that misled is then recalled less readily."""
    return {"success": True} | ask("feedback", **args)
