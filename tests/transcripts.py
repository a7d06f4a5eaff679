"""Transcripts as Claude Code writes them, in a scratch Home.

    Transcript(home).prompt("Why drop Redis?").ran("make test", "ok").answer("It lost jobs.")

Each call appends to the file at once, a second after the last, and dates the file by that row.
"""

import json
import os
import time
import uuid
from collections import deque
from datetime import UTC, datetime
from itertools import count

from conversation import said_by_agent, said_by_user, tool_use

from bridged.agents.claude_code.slugs import slug_of

REJECTION = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the "
    "new_string was NOT written to the file). "
)
_MILLISECONDS = deque(maxlen=50)  # of the second, at which the latest transcripts began


def _now():
    """The same words at the very same time are taken for a resumed conversation's copy, so no two begin together."""
    now = next(each for each in count(int(time.time() * 1000)) if each % 1000 not in _MILLISECONDS)
    _MILLISECONDS.append(now % 1000)
    return (now + 0.5) / 1000


class Transcript:
    """`ago` is in seconds. `cwd` and `branch` may be changed between calls. `old` writes as the 1.0 client did."""

    def __init__(self, home, project="shop", *, ago=3600, cwd=None, branch="main", session=None, old=False):
        self.home, self.branch, self.old = home, branch, old
        self.cwd = cwd or home.workdir(project)
        self.session = session or str(uuid.uuid4())
        self.path = home.claude / "projects" / slug_of(str(self.cwd)) / f"{self.session}.jsonl"
        self.time = _now() - ago
        self.rows = []
        self._agent = None

    # What is said

    def prompt(self, text):
        typed = {} if self.old or self._agent else {"origin": {"kind": "human"}, "promptSource": "typed"}
        return self.row(said_by_user(text, **typed))

    def answer(self, text):
        return self._reply(said_by_agent(text))

    def aside(self, text):
        """Typed while the agent works."""
        self.append({"type": "queue-operation", "operation": "enqueue", "content": text, "timestamp": self.stamp})
        return self if self.old else self.attachment("queued_command", prompt=text, origin={"kind": "human"})

    def injected(self, text):
        """By a hook."""
        if self.old:
            return self.row(said_by_user(f"<user-prompt-submit-hook>{text}</user-prompt-submit-hook>"))
        self.attachment("hook_additional_context", content=[text], hookEvent="UserPromptSubmit")
        return self.append(said_by_user(text) | {"type": "api-request-blob"})

    def compaction(self, summary="The work so far."):
        self.row({"type": "system", "subtype": "compact_boundary", "parentUuid": None})
        return self.row(said_by_user(f"This session is being continued. {summary}", isCompactSummary=True))

    # What is done

    def tool(self, name, output="", *, is_error=False, **arguments):
        call, id = tool_use(name, **arguments), f"toolu_{uuid.uuid4().hex[:24]}"
        call["message"]["content"][0]["id"] = id
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error}
        copy = f"Error: {output}" if is_error else {"stdout": output, "stderr": ""}
        return self._reply(call).row(said_by_user([result], toolUseResult=copy))

    def ran(self, command, output=""):
        return self.tool("Bash", output, command=command)

    def failed(self, command, error, code=1):
        return self.tool("Bash", error if self.old else f"Exit code {code}\n{error}", is_error=True, command=command)

    def rejected(self, command, reason=""):
        rest = f"To tell you how to proceed, the user said:\n{reason}" if reason else "STOP what you are doing."
        return self.tool("Bash", REJECTION + rest, is_error=True, command=command)

    def edit(self, path, old="a", new="b"):
        path = str(self.cwd / path)
        return self.tool("Edit", f"The file {path} has been updated.", file_path=path, old_string=old, new_string=new)

    # Other files

    def subagent(self, task, layout="nested"):
        """Returns the subagent's own transcript. `layout` is nested, beside or inline."""
        child = Transcript(self.home, cwd=self.cwd, branch=self.branch, session=self.session, old=self.old)
        child.time, child._agent = self.time, uuid.uuid4().hex[:8]
        name = f"agent-{child._agent}.jsonl"
        nested = self.path.with_suffix("") / "subagents" / name
        child.path = {"nested": nested, "beside": self.path.with_name(name), "inline": self.path}[layout]
        return child.prompt(task)

    def resumed(self, ago=600):
        """Returns a new conversation that repeats this one's rows under new ids."""
        later = Transcript(self.home, cwd=self.cwd, branch=self.branch, ago=ago, old=self.old)
        return later.append(*(row | {"sessionId": later.session, "uuid": str(uuid.uuid4())} for row in self.rows))

    # Rows

    @property
    def stamp(self):
        return datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def attachment(self, kind, **fields):
        return self.row({"type": "attachment", "attachment": {"type": kind, **fields}})

    def row(self, row):
        """Adds the fields that every row of a conversation has."""
        self.time += 1
        shared = {
            "parentUuid": self.rows[-1].get("uuid") if self.rows else None,
            "isSidechain": bool(self._agent),
            "uuid": str(uuid.uuid4()),
            "timestamp": self.stamp,
            "cwd": str(self.cwd),
            "sessionId": self.session,
            "version": "1.0.24" if self.old else "2.1.358",
            "gitBranch": self.branch,
        }
        return self.append(shared | ({"agentId": self._agent} if self._agent else {}) | row)

    def append(self, *rows):
        """Rows as they are, or bytes."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.writelines(row if isinstance(row, bytes) else json.dumps(row).encode() + b"\n" for row in rows)
        self.rows += [row for row in rows if isinstance(row, dict)]
        os.utime(self.path, (self.time, self.time))
        return self

    def _reply(self, row):
        row["message"] |= {"id": f"msg_{uuid.uuid4().hex[:24]}", "role": "assistant", "model": "claude-sonnet-4-5"}
        return self.row(row)


def read_all(home):
    """Has the daemon read and embed every transcript."""
    home.start()
    return home.call("import", all_projects=True, conversations=True)


def sessions(home, query, mode="keyword", **args):
    """The conversations that a search finds, by their sessions' ids."""
    return [hit["session"] for hit in home.hits(query, kind="conversation", mode=mode, **args)]
