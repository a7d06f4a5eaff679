#!/usr/bin/env python3
"""Run the real Claude Code client against a mock Messages API, offline.

The client runs in a fresh network namespace (loopback only) with an empty
environment, a scratch HOME and a dummy API key. Linux only; needs `unshare`
and `ip`, and either root or unprivileged user namespaces. Standard library only.

Get a client (any folder will do):

    npm install --prefix CC @anthropic-ai/claude-code    # CC/node_modules/.bin/claude

One prompt (put hooks in HOME/.claude/settings.json first):

    claude_harness.py --claude BIN --home HOME --cwd DIR --prompt "hello"

Scripted tool calls, one per model turn, in order (a JSON list is several calls in one turn):

    claude_harness.py --claude BIN --home HOME --cwd DIR --prompt "save it" \\
        --tool-call '{"name": "Write", "input": {"file_path": "/x/a.md", "content": "hi"}}' \\
        -- --allowedTools Write

`--answer` is the text that the model ends with.

Everything after `--` goes to the client. Without --prompt it is the whole
command line, which runs subcommands under the same isolation:

    claude_harness.py --claude BIN --home HOME --cwd DIR -- mcp list

`--env NAME=VALUE` (repeatable) adds or overrides a variable, such as PATH or
XDG_RUNTIME_DIR; hooks and MCP servers inherit it. A daemon outside the namespace
is reachable through a Unix socket file, but not through TCP or an abstract socket.

If HOME has a folder `etc`, the client sees its files in /etc, where an administrator's settings go.

Prints one JSON object:

    {"exit_code": int, "timed_out": bool, "seconds": float, "stdout": str, "stderr": str,
     "requests": [{"at": seconds, "method": str, "path": str, "body": JSON or null}]}

Exits with the client's status, 124 on timeout, 125 if the namespace could not be set up.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
INNER_FLAG = "--inside-namespace"
FIXED_ENV = frozenset({"HOME", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"})
EXIT_TIMEOUT = 124
EXIT_SETUP = 125


class MockApi(ThreadingHTTPServer):
    """Records every request; answers with the scripted tool calls, then with plain text."""

    def __init__(self, tool_calls: Sequence[list[Json]], answer: str = "mock reply") -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests: list[Json] = []
        self._pending = list(tool_calls)
        self._answer = answer
        self._lock = threading.Lock()
        self._started = time.monotonic()

    def record(self, method: str, path: str, body: Json | None) -> None:
        at = round(time.monotonic() - self._started, 3)
        with self._lock:
            self.requests.append({"at": at, "method": method, "path": path, "body": body})

    def next_blocks(self, body: Json) -> list[Json]:
        """The next reply's content. Side requests offer no tools and never use up the script."""
        with self._lock:
            if not (self._pending and body.get("tools")):
                return [{"type": "text", "text": self._answer}]
            calls = self._pending.pop(0)
        return [{"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "input": {}, **call} for call in calls]


def build_message(model: str, blocks: list[Json]) -> Json:
    return {
        "id": f"msg_{uuid.uuid4().hex[:24]}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": blocks,
        "stop_reason": "tool_use" if blocks[0]["type"] == "tool_use" else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 10, "output_tokens": 1},
    }


def stream_events(message: Json) -> Iterator[Json]:
    """The server-sent events that deliver a message."""
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            opening = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            opening = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": 1},
    }
    yield {"type": "message_stop"}


class Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            body: Json | None = json.loads(raw)
        except ValueError:
            body = None
        self.server.record(self.command, self.path, body)
        route = self.path.partition("?")[0]
        if body is not None and route == "/v1/messages":
            self._send_message(body)
        elif route == "/v1/messages/count_tokens":
            self._send(200, "application/json", json.dumps({"input_tokens": len(raw) // 4}))
        else:
            self._send(404, "text/plain", "")

    do_GET = do_HEAD = do_POST

    def _send_message(self, body: Json) -> None:
        message = build_message(body.get("model", "mock"), self.server.next_blocks(body))
        if body.get("stream"):
            events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in stream_events(message))
            self._send(200, "text/event-stream", "".join(events))
        else:
            self._send(200, "application/json", json.dumps(message))

    def _send(self, status: int, content_type: str, text: str) -> None:
        payload = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep stderr quiet: requests are reported in the JSON result."""


def parse_tool_call(text: str) -> list[Json]:
    given = json.loads(text)
    calls = given if given and isinstance(given, list) else [given]
    if not all(isinstance(call, dict) and isinstance(call.get("name"), str) for call in calls):
        raise argparse.ArgumentTypeError('expected {"name": "...", "input": {...}}, or a list of those')
    return calls


def parse_env(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError("expected NAME=VALUE")
    if name in FIXED_ENV:
        raise argparse.ArgumentTypeError(f"{name} is set by the harness")
    return name, value


def parse_args(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--claude", type=Path, required=True, help="path to the client binary")
    parser.add_argument("--home", type=Path, required=True, help="scratch HOME (created if absent)")
    parser.add_argument("--cwd", type=Path, required=True, help="the client's working directory")
    parser.add_argument("--prompt", help="sent to `claude -p` on stdin")
    parser.add_argument("--tool-call", type=parse_tool_call, action="append", default=[], metavar="JSON")
    parser.add_argument("--answer", default="mock reply", help="the text of the model's last reply")
    parser.add_argument("--env", type=parse_env, action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--timeout", type=float, default=120.0, help="seconds (default 120)")
    parser.add_argument(INNER_FLAG, action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("client_args", nargs="*", help="after --: passed to the client")
    args = parser.parse_args(argv)
    if args.prompt is None and not args.client_args:
        parser.error("give --prompt, or a client command after --")
    if not (args.claude.is_file() and os.access(args.claude, os.X_OK)):
        parser.error(f"not an executable: {args.claude}")
    if not args.cwd.is_dir():
        parser.error(f"not a directory: {args.cwd}")
    with contextlib.suppress(KeyError):
        if args.home.resolve() == Path(pwd.getpwuid(os.getuid()).pw_dir).resolve():
            parser.error("--home must be a scratch folder, not your real home")
    return args


def isolation(home: Path) -> list[str]:
    """What to put before a command, so that it has no network, and sees `home`/etc laid over /etc, read-only."""
    unshare = ["unshare", "--net", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    if not (etc := home.absolute() / "etc").is_dir():
        return unshare
    overlay = 'mount --no-mtab -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"'
    return [*unshare, "--mount", "sh", "-c", overlay, str(etc)]


def enter_namespace(home: Path, argv: Sequence[str]) -> int:
    """Run this script again in a new network namespace, with an empty environment."""
    unshare = isolation(home)
    probe = subprocess.run([*unshare, "true"], env={"PATH": SYSTEM_PATH}, check=False)
    if probe.returncode != 0:
        return EXIT_SETUP
    script = [sys.executable, "-I", os.path.abspath(__file__), INNER_FLAG, *argv]
    command = [*unshare, "env", "-i", f"PATH={SYSTEM_PATH}", "LANG=C.UTF-8", *script]
    return subprocess.run(command, env={"PATH": SYSTEM_PATH}, check=False).returncode


def bring_up_loopback() -> bool:
    """Bring lo up, unless some interface is already up: then the namespace is not fresh."""
    if subprocess.check_output(["ip", "-o", "link", "show", "up"]).strip():
        return False
    return subprocess.run(["ip", "link", "set", "lo", "up"], check=False).returncode == 0


def run_client(args: argparse.Namespace, port: int) -> Json:
    home = args.home.absolute()
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    env = {
        "PATH": SYSTEM_PATH,
        "LANG": "C.UTF-8",
        "TMPDIR": str(home / "tmp"),
        "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "30000",  # or on a busy machine, the first turn starts without the tools
        **dict(args.env),
        "HOME": str(home),
        "ANTHROPIC_API_KEY": "dummy-key-for-the-mock",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    print_mode = [] if args.prompt is None else ["-p"]
    command = [str(args.claude.absolute()), *print_mode, *args.client_args]
    started = time.monotonic()
    timed_out = False
    # Files, not pipes: a daemon started by a hook could hold a pipe open for ever.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        client = subprocess.Popen(
            command,
            cwd=args.cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            client.communicate((args.prompt or "").encode(), timeout=args.timeout)
        except subprocess.TimeoutExpired:
            timed_out = True
        finally:
            if client.poll() is None:
                os.killpg(client.pid, signal.SIGKILL)
                client.wait()
        out.seek(0)
        err.seek(0)
        return {
            "exit_code": client.returncode,
            "timed_out": timed_out,
            "seconds": round(time.monotonic() - started, 3),
            "stdout": out.read().decode(errors="replace"),
            "stderr": err.read().decode(errors="replace"),
        }


def main(argv: Sequence[str]) -> int:
    args = parse_args(argv)
    if not all(shutil.which(tool, path=SYSTEM_PATH) for tool in ("unshare", "ip")):
        print("claude_harness: needs `unshare` (util-linux) and `ip` (iproute2)", file=sys.stderr)
        return EXIT_SETUP
    if not args.inside_namespace:
        return enter_namespace(args.home, argv)
    if not bring_up_loopback():
        print("claude_harness: could not set up a fresh network namespace", file=sys.stderr)
        return EXIT_SETUP
    with MockApi(args.tool_call, args.answer) as api:
        threading.Thread(target=api.serve_forever, args=(0.05,), daemon=True).start()
        result = run_client(args, api.server_port)
        api.shutdown()
    print(json.dumps({**result, "requests": api.requests}, indent=2))
    return EXIT_TIMEOUT if result["timed_out"] else int(result["exit_code"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
