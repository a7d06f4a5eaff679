"""`bridgectl mcp`, spoken to as Claude Code speaks to it."""

import json
import subprocess
from contextlib import contextmanager

from scratch import BIN


class Session:
    def __init__(self, process):
        self.process = process

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        self.send(id=1, method=method, params=params)
        reply = json.loads(self.process.stdout.readline())
        assert "result" in reply, reply
        return reply["result"]

    def call(self, tool, /, failing=False, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert result.get("isError", False) == failing, result
        return json.loads(result["content"][0]["text"])


@contextmanager
def mcp(home, inside="shop", **variables):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [BIN / "bridgectl", "mcp"], env=home.env | variables, cwd=home.workdir(inside), **pipes
    ) as process:
        session = Session(process)
        client = {"name": "test", "version": "1"}
        session.hello = session.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        session.send(method="notifications/initialized")
        yield session
        process.stdin.close()
        assert process.wait(20) == 0
