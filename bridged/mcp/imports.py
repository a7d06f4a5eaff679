"""The MCP tool for an import, with the arguments and fields of ruflo's."""

import glob
from typing import Annotated

from msgspec import Meta

from bridged.mcp.search import MAX_HITS
from bridged.mcp.status import embedding_fields
from bridged.mcp.toolbox import Arguments, ask, tool
from bridged.wire.protocol import Message

_WAIT_SECONDS = 15


class ImportArguments(Arguments, kw_only=True, rename="camel"):
    all_projects: Annotated[bool, Meta(description="Every project, not only this one")] = False
    project_path: Annotated[str, Meta(description="Another project's working directory")] = ""
    namespace: Annotated[str, Meta(description="Accepted and ignored: notes are always in claude-memories")] = ""
    exclude_file_patterns: Annotated[tuple[str, ...], Meta(description="Globs to leave out from now on")] = ()
    exclude_files: Annotated[tuple[str, ...], Meta(description="Paths to leave out from now on")] = ()


@tool()
def memory_import_claude(args: ImportArguments) -> Message:
    """Bring the index up to date with the agents' memory files now. Rarely needed, since saved notes are indexed
    within a second. A long import returns its progress and goes on in the background. Exclusions last until the user
    runs `bridgectl import --stop-excluding GLOB`."""
    project = args.project_path or (None if args.all_projects else ".")
    exclude = [*args.exclude_file_patterns, *map(glob.escape, args.exclude_files)]
    result = ask("import", all_projects=args.all_projects, project=project, exclude=exclude, wait=_WAIT_SECONDS)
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
        **embedding_fields(result["vectors"]),
        "message": message + (f"; {pending} passages are still being embedded" if not result["complete"] else ""),
        **{
            name: result[name]
            for name in ("complete", "changed", "removed", "vectors", "problems", "warnings", "exclusions")
        },
        "skippedFiles": files["skipped"][:MAX_HITS],
    }
