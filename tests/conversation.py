"""One conversation of Claude Code's, played through the real hook process."""

import json
import re
import uuid
from dataclasses import dataclass


@dataclass
class Heard:
    """What the hook said. False if it was silent."""

    context: str = ""
    notice: str = ""
    held: bool = False

    def __bool__(self):
        return bool(self.context)

    @property
    def quoted(self):
        return re.findall(r"^File: .*/(.*)\.md$", self.context, re.MULTILINE)

    @property
    def pointed_to(self):
        return re.findall(r"^Maybe relevant.*/([^/]*)\.md\b", self.context, re.MULTILINE)

    @property
    def reached(self):
        return self.quoted + self.pointed_to


def said_by_user(text, **fields):
    return {"type": "user", "message": {"role": "user", "content": text}, **fields}


def said_by_agent(text, **fields):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}, **fields}


def tool_use(name, **arguments):
    return {"type": "assistant", "message": {"content": [{"type": "tool_use", "name": name, "input": arguments}]}}


class Conversation:
    def __init__(self, home, project="shop", *rows):
        self.home, self.project, self.id = home, project, str(uuid.uuid4())
        self.transcript = home.folder / f"{self.id}.jsonl"
        if rows:
            self.append(*rows)

    def append(self, *rows):
        with self.transcript.open("ab") as file:
            file.writelines(row if isinstance(row, bytes) else json.dumps(row).encode() + b"\n" for row in rows)

    def send(self, event, sample="UserPromptSubmit", **fields):
        fields = {"hook_event_name": event, "transcript_path": str(self.transcript)} | fields
        if not (output := self.home.hook(sample, self.project, self.id, **fields)):
            return Heard()
        said, notice = output.get("hookSpecificOutput"), output.get("systemMessage", "")
        if not said:
            return Heard(notice=notice)
        assert said.pop("hookEventName") == event
        if said.pop("permissionDecision", None) == "deny":
            assert (event, said.keys()) == ("PreToolUse", {"permissionDecisionReason"})
            return Heard(said["permissionDecisionReason"], notice, held=True)
        assert "permissionDecision" not in json.dumps(output)  # it never approves a call
        assert said.keys() == {"additionalContext"}  # nor alters one
        return Heard(said["additionalContext"], notice)

    def start(self, source="startup", **fields):
        return self.send("SessionStart", source=source, **fields)

    def before_edit(self, path, tool="Edit", **arguments):
        return self.tool("PreToolUse", tool, {"file_path": str(self.home.workdir(self.project) / path), **arguments})

    def prompt(self, text, **fields):
        return self.send("UserPromptSubmit", prompt=text, **fields)

    def tool(self, event, name, arguments, **fields):
        fields = {"tool_name": name, "tool_input": arguments, "tool_use_id": f"toolu_{uuid.uuid4().hex}"} | fields
        return self.send(event, "PostToolUse.Bash", **fields)

    def before(self, command, **fields):
        return self.tool("PreToolUse", "Bash", {"command": command}, **fields)

    def ran(self, command, stdout="", stderr=""):
        response = {"stdout": stdout, "stderr": stderr}
        return self.tool("PostToolUse", "Bash", {"command": command}, tool_response=response)

    def failed(self, command, error):
        return self.tool("PostToolUseFailure", "Bash", {"command": command}, error=f"Exit code 1\n{error}")

    def file(self, path, tool="Read", **arguments):
        return self.tool("PostToolUse", tool, {"file_path": str(self.home.workdir(self.project) / path), **arguments})

    def end_reply(self):
        assert not self.send("PostToolBatch", tool_calls=[])

    def compact(self):
        self.append({"type": "system", "subtype": "compact_boundary"})
        self.send("SessionStart", source="compact")
