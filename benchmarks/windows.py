"""What an agent's windows cost: the hooks and the MCP server, run by the commands that `install` writes."""

import json
import os
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from floors import process
from labelled import for_the_hook, half, workdir
from rig import Rig, Row, parser, report, rig, timed

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
ROUNDS = 40


def against_python(bench: Rig, measure: str, run: Callable[[int], float]) -> None:
    """In turn. CPU time is given too, ours and the daemon's, since a busy machine hardly changes that."""

    def taken(action: Callable[[int], float], number: int) -> tuple[float, float, float]:
        def children() -> float:
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        ours, daemons = children(), daemon_seconds(bench)
        return action(number), children() - ours, daemon_seconds(bench) - daemons

    def python(_: int) -> float:
        return process([sys.executable, "-c", "pass"])

    rows = [(*taken(run, number), *taken(python, number)) for number in range(ROUNDS)]
    waited, ours, _, floor, floors_cpu, _ = map(statistics.median, zip(*rows, strict=True))
    daemons = statistics.mean(row[2] for row in rows)  # it is counted in ticks
    cpu = f"CPU {ours / floors_cpu:.2f} x, and the daemon's {daemons / floors_cpu:.2f} x"
    report(measure, f"{1000 * waited:.1f} ms, {waited / floor:.2f} x python's {1000 * floor:.1f} ms; {cpu}")


def daemon_seconds(bench: Rig) -> float:
    """With that of the threads that have ended."""
    return sum(map(int, bench.process("stat").rpartition(")")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")


def hooks(bench: Rig) -> None:
    installed = json.loads((bench.folder / "claude" / "settings.json").read_text())["hooks"]
    prompts = for_the_hook(half("report"))
    os.environ["CLAUDE_PID"] = str(os.getpid())

    def send(name: str, **fields: object) -> float:
        event = {"hook_event_name": name, "session_id": "s", "cwd": workdir(prompts[0]["project"])} | fields
        groups = (each for each in installed[name] if re.search(each.get("matcher", ""), event.get("tool_name", "")))
        commands = [hook["command"] for group in groups for hook in group["hooks"]]
        return sum(process(["/bin/sh", "-c", command], json.dumps(event).encode()) for command in commands)

    def call(tool: str, number: int, **given: str) -> float:
        fields = {"tool_name": tool, "tool_input": given, "tool_use_id": f"{tool}{number}"}
        done = fields | {"tool_response": {"stdout": "On branch main"}}
        return send("PreToolUse", **fields) + send("PostToolUse", **done) + send("PostToolBatch", tool_calls=[done])

    def prompt(number: int) -> float:
        asked = prompts[number]
        return send("UserPromptSubmit", session_id=str(number), prompt=asked["query"], cwd=workdir(asked["project"]))

    edit = {"file_path": f"{workdir(prompts[0]['project'])}/a.py", "old_string": "a = 1", "new_string": "a = 2"}
    send("SessionStart", source="startup")
    against_python(bench, "a harmless Bash call", lambda number: call("Bash", number, command="git status"))
    against_python(bench, "a harmless edit", lambda number: call("Edit", number, **edit))
    against_python(bench, "the hook at a prompt", prompt)


def servers(bench: Rig) -> None:
    entry = json.loads((bench.folder / "claude" / ".claude.json").read_text())["mcpServers"]["bridged"]

    def window() -> subprocess.Popen:
        return subprocess.Popen(
            [entry["command"], *entry["args"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )

    def ask(server: subprocess.Popen, method: str, params: Row) -> None:
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
        assert "result" in json.loads(server.stdout.readline())

    def first_reply(_: int) -> float:
        started = time.perf_counter()
        with window() as server:
            ask(server, "initialize", HELLO)
            return time.perf_counter() - started

    def search(server: subprocess.Popen) -> float:
        return timed(lambda: ask(server, "tools/call", {"name": "memory_search_unified", "arguments": {"query": "CI"}}))

    report("an MCP server's first reply, the first time after an upgrade", f"{1000 * first_reply(0):.0f} ms")
    against_python(bench, "an MCP server's first reply", first_reply)
    with ExitStack() as stack:
        windows = [stack.enter_context(window()) for _ in range(5)]
        for server in windows:
            ask(server, "initialize", HELLO)
            server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        report("memory with five windows, before any tool is called", memory(bench, windows))
        first, *others = map(search, windows)
        report(
            "the first tool call; another window's first",
            f"{1000 * first:.0f} ms; {1000 * statistics.median(others):.0f} ms",
        )
        report("memory with five windows that have searched", memory(bench, windows))
        time.sleep(3)
        report("the same, once the daemon is idle", memory(bench, windows))


def memory(bench: Rig, windows: list[subprocess.Popen]) -> str:
    def resident(pid: object) -> float:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    lists = (file for each in windows for file in Path(f"/proc/{each.pid}/task").glob("*/children"))
    shared = sum(resident(pid) for file in lists for pid in file.read_text().split())
    daemon, relays = bench.resident_mb(), sum(resident(each.pid) for each in windows)
    return (
        f"{daemon + shared + relays:.0f} MB: the daemon {daemon:.0f}, the server {shared:.0f}, the relays {relays:.0f}"
    )


def main() -> None:
    args = parser(__doc__).parse_args()
    with rig(args.corpus, args.cache, keep=False) as bench:
        bench.run("install", "--no-service", "--conversations")
        bench.settle()
        bench.client.import_(conversations=True)
        servers(bench)
        hooks(bench)


if __name__ == "__main__":
    main()
