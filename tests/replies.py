"""What real replies hold, beyond the types that `interface.py` reads: MCP results, the keys of maps, and `--json`."""

import re
import tarfile

from mcp_session import mcp
from scratch import DATA, note
from transcripts import Transcript, read_all

FLAKY = "why does the upload test fail only in CI?"


def shape(owner, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield owner, key
            yield from shape(f"{owner}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from shape(owner, inner)


def hook_replies(home):
    error = "Exit code 1\nFAILED tests/test_upload.py::test_upload_resumes: the upload test fails at random in CI"
    task = {"prompt": FLAKY, "subagent_type": "general-purpose"}
    home.hook(
        "PostToolUse.Bash", session="s", hook_event_name="PreToolUse", tool_name="Agent", tool_input=task, prompt_id="p"
    )
    home.call("remember", "mobile", kind="pattern", content="Answer in short sentences.", metadata={"at": ["start"]})
    replies = {
        "SessionStart": home.hook("SessionStart.startup", inside="mobile"),
        "SubagentStart": home.hook("SubagentStart", session="s", agent_type="general-purpose", prompt_id="p"),
        "UserPromptSubmit": home.hook(prompt=FLAKY),
        "PostToolUseFailure": home.hook("PostToolUseFailure.Bash", error=error),
    }
    for event, reply in replies.items():
        yield from shape(f"hook {event}", reply)
        yield f"hook {event} hookEventName", f"={reply['hookSpecificOutput']['hookEventName']}"
        for line in re.findall(
            r"^(?:</?recalled-notes>|File:|>)", reply["hookSpecificOutput"]["additionalContext"], re.M
        ):
            yield f"hook {event} lines start", line


def tool_results(home):
    id = home.hits(FLAKY)[0]["id"]
    episode = {"task": "moor the zeppelin", "critique": "Slower", "input": "Fast", "reward": 0.5}
    calls = [
        ("agentdb_pattern_store", {"content": "Mail the zeppelin's crew at crew@example.com"}),
        *(("agentdb_reflexion_store", episode | {"success": success}) for success in (False, True)),
        *(("agentdb_skill_create", {"name": "tea", "action": action}) for action in ("Boil", "Steep")),
        ("memory_lessons", {"task": "moor the zeppelin"}),
        ("memory_feedback", {"id": id, "helpful": True}),
        ("memory_import_claude", {"allProjects": True}),
        ("memory_bridge_status", {}),
        ("memory_search_unified", {"query": FLAKY, "hops": 1}),
        ("memory_search_unified", {"query": "the ferry's port", "limit": 5}),
        ("memory_read", {"id": id}),
        ("memory_read", {"id": home.hits("walrus", mode="keyword")[0]["id"]}),
        ("memory_related", {"id": id}),
    ]
    with mcp(home) as session:
        for tool, arguments in calls:
            yield from shape(f"mcp {tool}", session.call(tool, **arguments))
        yield from shape("mcp memory_read", session.call("memory_read", id=home.hits("steep")[0]["id"]))
        yield from shape("mcp error", session.call("memory_read", failing=True, id="n0"))


def maps(home):
    with tarfile.open(DATA / "ruflo-stores.tar.gz") as stores:
        stores.extractall(home.folder / "stores", filter="data")
    calls = [
        ("status", {}),
        ("search", {"query": FLAKY, "explain": True, "hops": 1}),
        ("recall", {"prompt": FLAKY}),
        ("show", {"id": home.hits("steep")[0]["id"]}),
        ("migrate", {"path": str(min((home.folder / "stores").rglob("agentdb.db"))), "dry_run": True}),
    ]
    for op, args in calls:
        yield from shape(f"op {op} result", home.call(op, "shop", **args))


def of_conversations(home):
    talk = Transcript(home).prompt("Why did we drop Redis from the checkout?").edit("cart.py").answer("It lost carts.")
    talk.failed("pytest", "bash: pytest: command not found", 127).ran("uv run pytest")
    read_all(home)
    with mcp(home) as session:
        found = session.call("memory_search_unified", query="drop Redis", kind="conversation")
        yield from shape("mcp memory_search_unified of conversations", found)
        yield from shape("mcp memory_read of a conversation", session.call("memory_read", id=talk.session))
    held = home.hook("PostToolUse.Bash", hook_event_name="PreToolUse", tool_input={"command": "npm install lodash"})
    yield from shape("hook PreToolUse", held)
    yield "hook PreToolUse permissionDecision", f"={held['hookSpecificOutput']['permissionDecision']}"
    calls = [("search", {"query": "drop Redis", "kind": "conversation"}), ("show", {"id": talk.session})]
    for op, args in calls:
        yield from shape(f"op {op} of conversations", home.call(op, "shop", **args))
    yield from shape("op stats result.moments", {"command": home.call("stats")["moments"]["command"]})


def printed(home):
    """Of the commands that are no operation."""
    for command in (
        "install --no-service",
        "doctor",
        "logs",
        "completion bash",
        "version",
        "start",
        "stop",
        "uninstall",
        "status",
    ):
        result = home.json(*command.split(), code=None)
        result |= (
            {"records": [{key: each[key] for key in ("time", "level", "event")} for each in result["records"]]}
            if command == "logs"
            else {}
        )
        yield from shape(f"bridgectl {command} --json", result)


def replies(home):
    home.copy_samples()
    for name, port in (("a", 1), ("copy", 1), ("b", 2)):
        home.write(
            f"{name}.md", note(f"The ferry to the island leaves from the harbour's port {port} at noon.", "ferry")
        )
    home.write("long.md", "The walrus sleeps. " + "z" * 21_000, "mobile")
    home.write("broken.md", b"\0")
    home.settle()
    return {*hook_replies(home), *tool_results(home), *maps(home), *of_conversations(home), *printed(home)}
