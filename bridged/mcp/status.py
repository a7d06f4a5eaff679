"""The MCP tool for the status, with the fields of ruflo's."""

from bridged.mcp.search import MAX_HITS, NAMESPACES
from bridged.mcp.toolbox import Arguments, ask, tool
from bridged.wire.errors import Unavailable
from bridged.wire.protocol import Message


def embedding_fields(vectors: Message) -> Message:
    backend = "onnx" if vectors["model_state"] == "ready" else "unknown"
    return {"embedding": vectors["model"] if backend == "onnx" else "none (keywords only)", "embeddingBackend": backend}


@tool(read_only=True)
def memory_bridge_status(args: Arguments) -> Message:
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
    embedding = embedding_fields(status["vectors"])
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
            "patternsLearned": learning.get("memories", 0),
            "trajectoriesRecorded": learning.get("signals", 0),
        },
        "bridge": {"status": "connected", **embedding},
    }
