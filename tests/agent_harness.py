"""The real Codex CLI and Gemini CLI, each against a mock of its model's API.

As in claude_harness.py, the client and the mock run in a network namespace that has only loopback, with a scratch HOME
and a made-up key. `converse` starts this file there as a script, which takes its orders on stdin and prints what the
model was sent.
"""

import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import threading
import time
import uuid
from http.server import ThreadingHTTPServer
from pathlib import Path

import claude_harness

CLIENTS = {"codex": os.environ.get("BRIDGED_TEST_CODEX"), "gemini": os.environ.get("BRIDGED_TEST_GEMINI")}
PORT = 8471  # the namespace is ours alone
CODEX_CONFIG = f"""\
model = "gpt-6.3-astra"
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false

[model_providers.mock]  # on loopback
name = "mock"
base_url = "http://127.0.0.1:{PORT}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
"""
GEMINI_SETTINGS = """\
{
  // Nothing leaves the machine.
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
  "privacy": { "usageStatisticsEnabled": false },
  "telemetry": { "enabled": false },
  "model": { "name": "gemini-2.5-flash" },
  "security": { "auth": { "selectedType": "gemini-api-key" } }
}
"""
_MOCK_VARIABLES = {
    "MOCK_KEY": "made-up",
    "GEMINI_API_KEY": "made-up",
    "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{PORT}",
    "GEMINI_CLI_NO_RELAUNCH": "true",
}


def converse(home, agent, *args, turns=(), inside="shop", stdin=None, at_terminal=False):
    """Each turn is the tool calls of one reply, as (name, arguments). Gives the requests, and what was printed."""
    path = f"{Path(shutil.which('node')).parent}:{claude_harness.SYSTEM_PATH}"
    env = {"PATH": path, "LANG": "C.UTF-8", "HOME": str(home.folder), **_MOCK_VARIABLES}
    env |= {name: home.env[name] for name in ("CODEX_HOME", "GEMINI_CLI_HOME") if name in home.env}
    orders = {"command": [CLIENTS[agent], *args], "cwd": str(home.workdir(inside)), "env": env, "turns": turns}
    done = subprocess.run(
        [*claude_harness.isolation(home.folder), sys.executable, __file__],
        input=json.dumps(orders | {"stdin": stdin, "at_terminal": at_terminal}),
        env={"PATH": claude_harness.SYSTEM_PATH},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def codex_hooks(home):
    """As Codex itself lists them, each with the key and the hash that approving it records."""
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(home.workdir("shop"))]}},
    ]
    return json.loads(converse(home, "codex", "app-server", stdin=messages)["printed"])["result"]["data"][0]["hooks"]


def _codex_reply(calls):
    def item(name, arguments):
        namespace, _, name = name.rpartition(".")
        call = {"call_id": f"call_{uuid.uuid4().hex}", "name": name} | ({"namespace": namespace} if namespace else {})
        if isinstance(arguments, str):
            return call | {"type": "custom_tool_call", "input": arguments}
        return call | {"type": "function_call", "arguments": json.dumps(arguments)}

    text = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "mock reply"}]}
    items = [item(*call) for call in calls] or [text]
    response = {"response": {"id": f"resp_{uuid.uuid4().hex}"}}
    done = ({"type": "response.output_item.done", "item": each} for each in items)
    return [{"type": "response.created", **response}, *done, {"type": "response.completed", **response}]


def _gemini_reply(calls):
    parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
    content = {"role": "model", "parts": parts or [{"text": "mock reply"}]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


class _Handler(claude_harness.Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = _codex_reply if "/responses" in self.path else _gemini_reply if ":streamGen" in self.path else None
        if not reply or body.get("text", {}).get("format"):  # at a terminal, Codex also asks for a title
            self._send(404, "text/plain", "")
            return
        self.server.requests.append(body)
        events = reply(self.server.turns.pop(0) if self.server.turns else [])
        self._send(200, "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events))

    def do_GET(self):
        self._send(404, "text/plain", "")


def _run_client(orders):
    """With messages for stdin, it is a server, and what it printed is its answer to the last."""
    with tempfile.TemporaryFile("w+") as out:  # a daemon started by a hook could hold a pipe open for ever
        streams = {"stdin": subprocess.DEVNULL, "stdout": out}
        if messages := orders["stdin"]:
            streams = dict.fromkeys(streams, subprocess.PIPE)
        client = subprocess.Popen(
            orders["command"], cwd=orders["cwd"], env=orders["env"], stderr=out, start_new_session=True, **streams
        )
        watchdog = threading.Timer(120, os.killpg, (client.pid, signal.SIGKILL))
        watchdog.daemon = True
        watchdog.start()
        answer = None
        if messages:
            client.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())
            client.stdin.flush()
            answer = next(line for line in client.stdout if json.loads(line).get("id") == messages[-1]["id"]).decode()
            client.stdin.close()
        client.wait()
        out.seek(0)
        return {"exit_code": client.returncode, "printed": answer or out.read()}


def _run_at_terminal(orders):
    """As a person would, who closes it once the model's last reply is on the screen."""
    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 200))
    streams, env = dict.fromkeys(("stdin", "stdout", "stderr"), terminal), orders["env"] | {"TERM": "xterm"}
    client = subprocess.Popen(orders["command"], cwd=orders["cwd"], env=env, start_new_session=True, **streams)
    screen, deadline = b"", time.monotonic() + 60
    while not re.search(rb"mock( |\x1b\S+H)reply", screen) and client.poll() is None and time.monotonic() < deadline:
        if select.select([keyboard], [], [], 0.1)[0]:
            screen += (shown := os.read(keyboard, 1 << 16))
            os.write(keyboard, b"\x1b[1;1R" * shown.count(b"\x1b[6n"))  # it asks where the cursor is
    os.killpg(client.pid, signal.SIGKILL)
    return {"printed": re.sub(r"\x1b\[[\d;]*H", " ", screen.decode(errors="replace"))}


if __name__ == "__main__":
    given = json.load(sys.stdin)
    assert claude_harness.bring_up_loopback(), "could not set up a fresh network namespace"
    with ThreadingHTTPServer(("127.0.0.1", PORT), _Handler) as api:
        api.requests, api.turns = [], given["turns"]
        threading.Thread(target=api.serve_forever, daemon=True).start()
        run = _run_at_terminal if given["at_terminal"] else _run_client
        print(json.dumps(run(given) | {"requests": api.requests}))
